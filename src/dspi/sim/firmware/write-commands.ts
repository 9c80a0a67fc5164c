// What the simulated firmware does for changes that are not to a parameter. Each gives paged firmware's status.
import { NAME_SIZE, SLOT_COUNT } from "../../protocol/chips.ts";
import type { WRITES } from "../../protocol/commands/operations.ts";
import { Status } from "../../protocol/commands/status.ts";
import type { Request } from "../../protocol/frames.ts";
import { PARAMETERS } from "../../protocol/settings/parameters.ts";
import { uartPinRefusal } from "../../protocol/settings/pin-rules.ts";
import {
  decodeUartConfig,
  isUsableBaud,
  pinProblem,
  UartResult,
} from "../../protocol/settings/uart-config.ts";
import type { Core } from "../core.ts";
import { paddedName } from "../memory.ts";

type Writer = (core: Core, request: Request, now: number) => number;

const HEADER_FIELDS_THAT_MUST_MATCH = [0, 1, 2, 3, 4, 6, 7];

/** The firmware lets its reply leave before it enters the bootloader. */
const REPLY_TIME_MS = 100;

const onSlot =
  (act: "save" | "load" | "delete"): Writer =>
  (core, { value, payload }, now) => {
    if (payload.length > 0) return Status.LENGTH;
    if (value >= SLOT_COUNT) return Status.ADDRESS;
    core[act](value, now);
    return Status.OK;
  };

function uartResult(core: Core, payload: Buffer): number {
  const config = decodeUartConfig(payload);
  if (payload.readUInt8(0) > 1 || !isUsableBaud(config.baud)) return UartResult.BAD_FIELD;
  if (!config.enabled) return UartResult.GOOD;
  if (pinProblem(config, core.model.chip)) return UartResult.BAD_PIN;
  return uartPinRefusal(core.board, config) ? UartResult.PIN_TAKEN : UartResult.GOOD;
}

const storeMode =
  (mode: "masterVolumeInPresets" | "wiringInPresets"): Writer =>
  (core, { payload }, now) => {
    if (payload.length !== 1) return Status.LENGTH;
    core.writeFlash(now, 1, () => {
      core.memory[mode] = payload[0] === 1;
    });
    return Status.OK;
  };

export const WRITERS: Record<keyof typeof WRITES, Writer> = {
  bootloader: (core, _, now) => {
    core.enterBootloader(now, REPLY_TIME_MS);
    return Status.OK;
  },
  masterVolumeMode: storeMode("masterVolumeInPresets"),
  wiringMode: storeMode("wiringInPresets"),
  storeMasterVolume: (core, _, now) => {
    core.writeFlash(now, 1, () => {
      core.memory.storedMasterVolume = core.memory.live.readFloatLE(PARAMETERS.masterVolume.offset(0));
    });
    return Status.OK;
  },
  storeWiring: (core, _, now) => {
    core.writeFlash(now, 1, () => {
      core.memory.storedWiring = Buffer.from(core.memory.live);
    });
    return Status.OK;
  },
  saveSlot: onSlot("save"),
  loadSlot: onSlot("load"),
  deleteSlot: onSlot("delete"),
  nameSlot: (core, { value, payload }, now) => {
    if (payload.length < 1 || (payload.length > NAME_SIZE && core.model.dialect === "paged"))
      return Status.LENGTH;
    if (value >= SLOT_COUNT) return Status.ADDRESS;
    core.writeFlash(now, 1, () => core.memory.names.splice(value, 1, paddedName(payload)));
    return Status.OK;
  },
  startup: (core, { payload }, now) => {
    if (payload.length !== 2) return Status.LENGTH;
    if (payload.readUInt8(0) > 1 || payload.readUInt8(1) >= SLOT_COUNT) return Status.VALUE;
    core.writeFlash(now, 1, () => payload.copy(core.memory.startup));
    return Status.OK;
  },
  factoryReset: (core, _, now) => {
    core.factoryReset(now);
    return Status.OK;
  },
  bulk: (core, { payload }, now) => {
    const { live } = core.memory;
    if (payload.length !== live.length) return Status.LENGTH;
    if (HEADER_FIELDS_THAT_MUST_MATCH.some((at) => payload[at] !== live[at])) return Status.VALUE;
    core.applyBulk(payload, now);
    return Status.OK;
  },
  clearClips: (core) => {
    core.clipBits = 0;
    return Status.OK;
  },
  uartConfig: (core, { payload }, now) => {
    if (payload.length !== core.memory.uartConfig.length) return Status.LENGTH;
    const result = uartResult(core, payload);
    if (core.model.dialect === "paged" && result === UartResult.BAD_FIELD) return Status.VALUE;
    if (core.model.dialect === "paged" && result === UartResult.BAD_PIN) return Status.PIN_INVALID;
    core.writeFlash(now, result === UartResult.GOOD ? 1 : 0, () => {
      core.uartResult = result;
      if (result === UartResult.GOOD) payload.copy(core.memory.uartConfig);
    });
    return Status.OK;
  },
};
