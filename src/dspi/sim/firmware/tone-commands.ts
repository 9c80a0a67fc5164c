// The simulated firmware's commands for its test signal generator.
import { Status } from "../../protocol/commands/status.ts";
import type { Request } from "../../protocol/frames.ts";
import { FLAT_TONE_ACTIONS, TONE_COMMANDS } from "../../protocol/tone.ts";
import type { Core } from "../core.ts";
import type { Answer } from "./parameter-commands.ts";

const SIGNAL_COUNT = 15;
const BYPASSES_FILTERS = 1;
const { size: CONFIG_SIZE } = TONE_COMMANDS.config;

function start(core: Core, now: number): number {
  const { config } = core.tone;
  if (!config) return Status.STATE;
  const ms = core.tone.start(config, now);
  core.emit("record", { event: "tone", mask: config.readUInt16LE(2), level_db: config.readFloatLE(8), ms });
  if (config.readUInt8(6) & BYPASSES_FILTERS)
    core.emit("record", { event: "hazard", what: "test signal that bypasses the crossovers" });
  return Status.OK;
}

function configure(core: Core, payload: Buffer, now: number): number {
  if (payload.length !== CONFIG_SIZE) return Status.LENGTH;
  const hasOutputs = payload.readUInt16LE(2) % 2 ** core.model.chip.outputs > 0;
  if (payload[0] !== 1 || payload.readUInt8(1) >= SIGNAL_COUNT || !hasOutputs) return Status.VALUE;
  core.tone.config = Buffer.from(payload);
  return core.tone.isPlaying(now) ? start(core, now) : Status.OK;
}

/** Gives nothing for any other command. */
export function answerTone(
  core: Core,
  { type, code, value, payload }: Request,
  now: number,
): Answer | undefined {
  const { dialect } = core.model;
  const is = (name: keyof typeof TONE_COMMANDS) => TONE_COMMANDS[name][dialect] === code;
  const inDialect = (status: number) => (dialect === "flat" && status !== Status.OK ? Status.ERROR : status);
  if (type === "set" && is("setConfig")) return inDialect(configure(core, payload, now));
  if (is("config")) return core.tone.config ?? Buffer.concat([Buffer.of(1)], CONFIG_SIZE);
  if (is("status")) return core.tone.status(now);
  if (!is("start") && !is("stop") && !is("stopNow")) return undefined;
  const isStart = dialect === "flat" ? value === FLAT_TONE_ACTIONS.start : is("start");
  if (!isStart) core.tone.stop("host", now);
  const status = isStart ? start(core, now) : Status.OK;
  return dialect === "flat" && status === Status.OK ? Buffer.of(1) : inDialect(status);
}
