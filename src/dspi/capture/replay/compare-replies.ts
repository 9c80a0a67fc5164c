import { commandName } from "../../protocol/commands/catalog.ts";
import { FLAT_STATUS, READS } from "../../protocol/commands/operations.ts";
import { REPLY_HEADER, type Request } from "../../protocol/frames.ts";
import { healthReplyTo } from "../../protocol/health.ts";

/** Measurements, counters, and what belongs to one board or one build of the firmware. */
const LIVE_COMMANDS =
  /SERIAL|BUILD_INFO|LAST_RESULT|LEVELS|CLIP|METER|STATS|RTA_(GET_)?(BANDS|BINS)|DIAG|(RTA|UPMIX|LIMITER|LATENCY|RX_CH|SOUND_SYNC|SIGGEN|IFACE|XPORT)[._](GET_)?STATUS/;

/** Whether the reply to this request may differ between two sound devices, or from one moment to the next. */
export function isLiveFigure(request: Request): boolean {
  if (request.type === "set") return false;
  if (request.code === READS.flatStatus.flat) return request.value !== FLAT_STATUS.clockHz;
  return healthReplyTo(request) !== undefined || LIVE_COMMANDS.test(commandName(request));
}

/** Whether two replies have the same type, status and length. */
export const haveSameLayout = (one: Buffer, other: Buffer) =>
  one.compare(other, 0, REPLY_HEADER, 0, REPLY_HEADER) === 0;
