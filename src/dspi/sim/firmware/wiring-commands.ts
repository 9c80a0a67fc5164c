// How the simulated firmware reads and changes pins and clocks.

import { Status } from "../../protocol/commands/status.ts";
import type { Request } from "../../protocol/frames.ts";
import { type PinRefusal, wiringIn, wiringRefusal } from "../../protocol/settings/pin-rules.ts";
import { DAC_MUTE, NO_PIN, WIRING, type WiringParameter, wiringOf } from "../../protocol/settings/wiring.ts";
import type { Core } from "../core.ts";
import { factoryBlock, SAMPLE_RATE } from "../memory.ts";
import type { Answer } from "./parameter-commands.ts";

/** Flat firmware reports these in a byte of payload, and paged firmware as the frame's status. */
const RESULTS: Record<PinRefusal["kind"] | "ok" | "bad-address", { flat: number; paged: number }> = {
  ok: { flat: 0, paged: Status.OK },
  "bad-pin": { flat: 1, paged: Status.PIN_INVALID },
  "pin-taken": { flat: 2, paged: Status.PIN_IN_USE },
  "bad-address": { flat: 3, paged: Status.ADDRESS },
  unsupported: { flat: 3, paged: Status.UNSUPPORTED },
  running: { flat: 4, paged: Status.STATE },
  "bad-value": { flat: 5, paged: Status.VALUE },
};
type Result = keyof typeof RESULTS;

const SPDIF_SWITCHES = "spdifEnabledExt";
const SPDIF_CONFIG = { flat: 0xef, paged: 0x0324 };
const SPDIF_INPUTS = 4;
/** Flat firmware has these settings' address in the low byte of wValue, and the others' in the high byte. */
const ADDRESS_FIRST = ["outputPins", "outputSlotTypes"];

const isPin = ({ key }: WiringParameter) => /Pin(s|Slave|4)?$/.test(key);
const bytesOf = ({ meanings }: WiringParameter) =>
  [...meanings.keys()].filter((byte) => meanings[byte] !== undefined);
/** The paged SET has the address and the value apart, so requests of both dialects are compared with it. */
const pagedSet = (parameter: WiringParameter, byte: number) =>
  parameter.calls("paged", Buffer.of(byte))[0] as Request;

/** The parameter at this address, among those that share a command with the given one. */
const parameterAt = (core: Core, { paged }: WiringParameter, address: number) =>
  wiringOf(core.model.chip).find(
    (parameter) => parameter.paged === paged && pagedSet(parameter, 1).value === address,
  );

function change(core: Core, parameter: WiringParameter, byte: number): Result {
  const refusal = wiringRefusal(core.board, parameter, Buffer.of(byte));
  if (!refusal) core.renamingChannels(() => core.store(parameter.offset(0), Buffer.of(byte), "uart"));
  return refusal?.kind ?? "ok";
}

function switchSpdif(core: Core, parameter: WiringParameter, input: number, isOn: boolean): Result {
  if (input === 0 && isOn) return "ok";
  if (input === 0 || input >= SPDIF_INPUTS) return "bad-address";
  const others = wiringIn(core.board).spdifEnabled & ~(1 << input);
  return change(core, parameter, parameter.meanings.indexOf((others | (Number(isOn) << input)) >> 1));
}

function write(core: Core, command: WiringParameter, address: number, payload: Buffer): Result {
  const { dialect, chip } = core.model;
  if (command.key === SPDIF_SWITCHES) return switchSpdif(core, command, address, payload[0] !== 0);
  const parameter = parameterAt(core, command, address);
  if (!parameter) return parameterAt(core, command, 0) ? "bad-address" : "unsupported";
  if (isPin(parameter) && payload[0] === NO_PIN)
    return change(core, parameter, factoryBlock(dialect, chip).readUInt8(parameter.offset(0)));
  const byte = bytesOf(parameter).find((candidate) => pagedSet(parameter, candidate).payload.equals(payload));
  if (byte !== undefined) return change(core, parameter, byte);
  const isCalledBadPin =
    dialect === "flat" && ["outputSlotTypes", "i2sInputChannels"].includes(parameter.key);
  return isPin(parameter) || isCalledBadPin ? "bad-pin" : "bad-value";
}

function writeDacMute(core: Core, payload: Buffer, now: number): number {
  if (payload.length !== DAC_MUTE.size) return Status.LENGTH;
  const refusal = wiringRefusal(core.board, DAC_MUTE, payload);
  if (refusal) return RESULTS[refusal.kind].paged;
  const record = payload[0] ? payload : Buffer.alloc(DAC_MUTE.size);
  core.writeFlash(now, 1, () => core.store(DAC_MUTE.offset(0), record, "uart"));
  return Status.OK;
}

/** Gives nothing for a request that is not about wiring. */
export function writeWiring(core: Core, request: Request, now: number): Answer | undefined {
  const { code, type, value, payload } = request;
  const command = WIRING.find(({ flatSet, paged }) => code === flatSet || code === paged);
  if (!command) return undefined;
  const isFlat = core.model.dialect === "flat";
  if (type === "get") {
    const [low, high] = [value & 0xff, value >> 8];
    const [address, sent] = ADDRESS_FIRST.includes(command.key) ? [low, high] : [high, low];
    return Buffer.of(RESULTS[write(core, command, address, Buffer.of(sent))].flat);
  }
  const status =
    command === DAC_MUTE
      ? writeDacMute(core, payload, now)
      : payload.length === pagedSet(command, 1).length
        ? RESULTS[write(core, command, isFlat ? 0 : value, payload)].paged
        : Status.LENGTH;
  return isFlat ? Status.OK : status;
}

/** Gives nothing for a request that is not about wiring. */
export function readWiring(core: Core, { code, value }: Request): Answer | undefined {
  const { dialect } = core.model;
  const { spdifEnabled, spdifPins } = wiringIn(core.board);
  if (code === SPDIF_CONFIG[dialect]) return Buffer.of(SPDIF_INPUTS, spdifEnabled, ...spdifPins);
  // Each flat GET has the code after its SET.
  const command = WIRING.find(({ flatSet, paged }) => code === flatSet + 1 || code === paged);
  if (!command) return undefined;
  if (command.key === SPDIF_SWITCHES)
    return value < SPDIF_INPUTS ? Buffer.of((spdifEnabled >> value) & 1) : Status.ADDRESS;
  const parameter = parameterAt(core, command, value);
  if (!parameter) {
    if (dialect === "paged") return parameterAt(core, command, 0) ? Status.ADDRESS : Status.UNSUPPORTED;
    if (ADDRESS_FIRST.includes(command.key)) return Status.ERROR;
    return Buffer.of(command.key === "adatInputPin" ? NO_PIN : 0);
  }
  const { payload } = pagedSet(parameter, core.memory.live.readUInt8(parameter.offset(0)));
  if (parameter.key !== "i2sInputRateHz") return payload;
  return Buffer.concat([Buffer.from(Uint32Array.of(SAMPLE_RATE).buffer), payload]);
}
