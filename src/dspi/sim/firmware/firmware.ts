// Takes a request that has arrived whole, on any port, and gives the firmware's reply.
import { commandName, findCommand } from "../../protocol/commands/catalog.ts";
import { type Operation, READS, WRITES } from "../../protocol/commands/operations.ts";
import { Status } from "../../protocol/commands/status.ts";
import { NO_BYTES, type Reply, type Request } from "../../protocol/frames.ts";
import { settingOf } from "../../protocol/settings/settings.ts";
import type { Core } from "../core.ts";
import { answerDeviceWide } from "./device-wide-commands.ts";
import { readHealth } from "./health-commands.ts";
import { idleReply } from "./idle-features.ts";
import { type Answer, answerParameter } from "./parameter-commands.ts";
import { READERS } from "./read-commands.ts";
import { answerTone } from "./tone-commands.ts";
import { readWiring, writeWiring } from "./wiring-commands.ts";
import { WRITERS } from "./write-commands.ts";

export type PortKind = "uart" | "usb";

const LONGEST_SET = 64;
/** Flat firmware keeps these codes from the UART, whatever the frame's type. */
const FLAT_USB_ONLY = [0xa2, 0xa3, 0xf5, 0xf7];
const USB_ONLY = /ALL_PARAMS_CHUNK|RTA_BANDS_ALL/;
const SET_IS_USB_ONLY = /^XPORT\.(UART|I2C)_CONFIG/;
/** Commands that the simulator knows only by name read as zero. */
const UNMODELLED = Buffer.alloc(4);

/** Handlers by command code. Where two share a code, the first has it. */
function byCode<Handler>(
  operations: Record<string, Operation>,
  handlers: Record<string, Handler>,
): Map<number | undefined, Handler> {
  const entries = Object.entries(handlers).reverse();
  return new Map(
    entries.flatMap(([name, handler]) =>
      [operations[name]?.flat, operations[name]?.paged].map((code) => [code, handler]),
    ),
  );
}

const readers = byCode(READS, READERS);
const writers = byCode(WRITES, WRITERS);

function answer(core: Core, request: Request, port: PortKind, now: number): Answer {
  const { type, code, value, payload } = request;
  const { dialect } = core.model;
  const isFlat = dialect === "flat";
  const isBulk = code === WRITES.bulk[dialect];
  if (payload.length > LONGEST_SET && !(isBulk && (!isFlat || payload.length === core.memory.live.length)))
    return Status.OVERSIZE;
  if (isFlat && port === "uart" && FLAT_USB_ONLY.includes(code)) return Status.BLOCKED;
  const command = findCommand(request);
  if (command?.dialect !== dialect || command.isLate) {
    if (isFlat) return Status.ERROR;
    return findCommand({ code, type: type === "get" ? "set" : "get" })?.dialect === dialect
      ? Status.DIRECTION
      : Status.UNKNOWN;
  }
  if (
    port === "uart" &&
    (USB_ONLY.test(command.name) || (type === "set" && SET_IS_USB_ONLY.test(command.name)))
  ) {
    return Status.USB_ONLY;
  }
  if (command.name.endsWith("ALL_PARAMS") && now < core.bulkLockedUntil)
    return isFlat || port === "uart" ? Status.BULK_LOCKED : Status.COMMAND_BUSY;
  const setting = settingOf(request);
  if (setting) return answerParameter(core, setting, request, port, now);
  const deviceWideAnswer = answerDeviceWide(core, request, now);
  if (deviceWideAnswer !== undefined) return deviceWideAnswer;
  const toneAnswer = answerTone(core, request, now);
  if (toneAnswer !== undefined) return toneAnswer;
  if (!command.changes)
    return (
      readHealth(core, request, now, idleReply(core, command.name)) ??
      readers.get(code)?.(core, value) ??
      readWiring(core, request) ??
      idleReply(core, command.name) ??
      UNMODELLED
    );
  const wiringAnswer = writeWiring(core, request, now);
  if (wiringAnswer !== undefined) return wiringAnswer;
  if (isFlat && command.name === "SAVE_PARAMS") core.save(core.memory.active, now);
  const status = writers.get(code)?.(core, request, now) ?? Status.OK;
  if (!isFlat) return status;
  if (isBulk && status === Status.LENGTH) return Status.ERROR;
  return type === "get" ? Buffer.of(Number(status !== Status.OK)) : Status.OK;
}

/** Gives nothing where the real firmware never replies. */
export function respond(core: Core, received: Request, port: PortKind, now: number): Reply | undefined {
  const isFlat = core.model.dialect === "flat";
  const request = isFlat ? { ...received, code: received.code & 0xff } : received;
  const { type, length } = request;
  if (request.code !== received.code && received.code !== READS.protocol.paged) {
    core.emit("record", { event: "hazard", what: "paged frame to flat firmware" });
  }
  if (core.listenerCount("record") > 0) {
    core.emit("record", {
      event: "request",
      command: commandName(request),
      type,
      value: request.value,
      port,
    });
  }
  if (isFlat && port === "uart" && request.code === WRITES.bootloader.flat && type === "get") {
    core.enterBootloader(now, 0);
    return undefined;
  }
  const result = answer(core, request, port, now);
  if (typeof result === "number") return { type, status: result, payload: NO_BYTES };
  return { type, status: Status.OK, payload: Buffer.from(result.subarray(0, length || undefined)) };
}
