// How the simulated firmware reads and writes parameters.

import { clamp } from "../../../core/clamp.ts";
import { clashingOutputs } from "../../protocol/chips.ts";
import { Status } from "../../protocol/commands/status.ts";
import { LINKWITZ_TRANSFORM } from "../../protocol/filters/filter-types.ts";
import type { Request } from "../../protocol/frames.ts";
import type { ChangeSource } from "../../protocol/notifications.ts";
import { PARAMETERS, type Parameter } from "../../protocol/settings/parameters.ts";
import { isSourceEnabled } from "../../protocol/settings/pin-rules.ts";
import {
  addressesOf,
  FLAT_BAND_FIELDS,
  fromPayload,
  recordIn,
  type Setting,
  toPayload,
} from "../../protocol/settings/settings.ts";
import type { Core } from "../core.ts";
import { storeSideEffects } from "./side-effects.ts";

/** A GET's payload, or a status. */
export type Answer = Buffer | number;

const IGNORES_NAN: Parameter[] = [PARAMETERS.preamp, PARAMETERS.volume, PARAMETERS.masterVolume];

function readFlatBand(record: Buffer, { value }: Request): Buffer {
  const word = Buffer.alloc(4);
  const field = FLAT_BAND_FIELDS[value & 7];
  if (field) record.copy(word, 0, field.at, field.at + field.size);
  return word;
}

/** Clamps and rounds a record in place as the firmware does. Gives the status that paged firmware would. */
function normalise(core: Core, { parameter, address }: Setting, record: Buffer): number {
  for (const { type, at, min, max, choices, bits } of parameter.fields) {
    if (type === "flag")
      record[at] = parameter === PARAMETERS.band ? Number(record[at] === 1) : Number(record[at] !== 0);
    if (bits === "pair") record[at] = record.readUInt8(at) & ((1 << (core.model.chip.outputs >> 1)) - 1);
    if (choices && parameter !== PARAMETERS.band && record.readUInt8(at) >= choices.length)
      return Status.VALUE;
    if (type !== "f32") continue;
    const value = record.readFloatLE(at);
    if (!Number.isFinite(value) && (core.model.dialect === "paged" || IGNORES_NAN.includes(parameter)))
      return Status.VALUE;
    const held = clamp(value, min, max);
    record.writeFloatLE(parameter === PARAMETERS.volume ? Math.round(held * 256) / 256 : held, at);
  }
  if (parameter === PARAMETERS.band && record[0] !== LINKWITZ_TRANSFORM) record.fill(0, 2, 4);
  const isOn = (output: number) => core.memory.live[PARAMETERS.outputEnabled.offset(output)];
  const clashes =
    parameter === PARAMETERS.outputEnabled &&
    record[0] &&
    clashingOutputs(core.model.chip, address).some(isOn);
  return clashes ? Status.STATE : Status.OK;
}

function write(core: Core, setting: Setting, payload: Buffer, source: ChangeSource, now: number): number {
  const { parameter, address } = setting;
  const isFlat = core.model.dialect === "flat";
  const isName = parameter === PARAMETERS.channelName;
  const given = fromPayload(core.model.dialect, parameter, payload);
  if (given.length < (isName ? 1 : parameter.size) || (!isFlat && given.length > parameter.size))
    return Status.LENGTH;
  const record = Buffer.alloc(parameter.size);
  given.copy(record, 0, 0, isName ? parameter.size - 1 : parameter.size);
  if (isFlat && parameter === PARAMETERS.band && payload.length < 18)
    recordIn(core.memory.live, setting).copy(record, 2, 2, 4);
  const status = normalise(core, setting, record);
  if (status !== Status.OK) return status;
  if (parameter === PARAMETERS.source) {
    if (!isSourceEnabled(core.board, record.readUInt8(0))) return Status.STATE;
    core.selectSource(record.readUInt8(0), now);
    return Status.OK;
  }
  const isChange = !record.equals(recordIn(core.memory.live, setting));
  // A band is applied after its request has been dealt with, when the source is no longer known.
  core.store(parameter.offset(address), record, parameter === PARAMETERS.band ? "unknown" : source);
  storeSideEffects(core, setting, isChange, source);
  return Status.OK;
}

export function answerParameter(
  core: Core,
  setting: Setting,
  request: Request,
  source: ChangeSource,
  now: number,
): Answer {
  const isFlat = core.model.dialect === "flat";
  const addresses = addressesOf(setting.parameter, core.model.chip);
  if (addresses.length === 0 && !isFlat) return Status.UNSUPPORTED;
  if (addresses.length === 0)
    return request.type === "get" ? Buffer.alloc(setting.parameter.size) : Status.ERROR;
  const exists = addresses.includes(setting.address);
  if (request.type === "set") {
    const status = exists ? write(core, setting, request.payload, source, now) : Status.ADDRESS;
    // Flat firmware says OK to any SET that it knows, whatever it then does.
    return isFlat ? Status.OK : status;
  }
  if (!exists) return isFlat ? Status.ERROR : Status.ADDRESS;
  const record = recordIn(core.memory.live, setting);
  return isFlat && setting.parameter === PARAMETERS.band
    ? readFlatBand(record, request)
    : toPayload(core.model.dialect, setting, record);
}
