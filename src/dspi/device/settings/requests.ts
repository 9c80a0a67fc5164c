// From settings as a file or a person names them to checked records for this device. Nothing is written here.
import { Failure } from "../../../core/failure.ts";
import { type Chip, clashingOutputs, range } from "../../protocol/chips.ts";
import { LINKWITZ_TRANSFORM } from "../../protocol/filters/filter-types.ts";
import { type Band, FLAT_BAND } from "../../protocol/filters/response.ts";
import { bitCount, type Values } from "../../protocol/settings/fields.ts";
import {
  bandRangeProblem,
  bandShapeProblem,
  fieldProblem,
  hasGain,
  SLOWEST_SAMPLE_RATE,
} from "../../protocol/settings/limits.ts";
import { PARAMETERS } from "../../protocol/settings/parameters.ts";
import { nameOnChip, settingNamed } from "../../protocol/settings/setting-names.ts";
import type { Setting } from "../../protocol/settings/settings.ts";
import { isCrossover } from "../../protocol/settings/settings.ts";
import { DAC_MUTE, isWiring, NO_PIN } from "../../protocol/settings/wiring.ts";
import { withLinkedSettings } from "./linked-settings.ts";
import {
  isSame,
  type LiveState,
  numberIn,
  offsetOf,
  type SettingValue,
  valuesOf,
  withValues,
} from "./live-state.ts";
import { afterStep, type Step } from "./steps.ts";

export interface SettingRequest {
  /** Such as `input.1.band.3`. */
  setting: string;
  /** The fields to change. The others stay as they are. A delay can have `samples`, which add to its `value`. */
  values: Values;
  /** A change relative to the present value, in place of `values`. */
  step?: Step | undefined;
  /** Its place in a file, for messages. */
  where?: string | undefined;
  /** What the file calls the setting, where that is for another chip. */
  nameInFile?: string;
  /** If the device lacks the setting, this is what to name as not applied. Without it, that is `invalid`. */
  part?: string | undefined;
  /** Leave a level that is lower already. */
  onlyLower?: boolean;
}

const { band, outputDelay, channelDelay, outputEnabled } = PARAMETERS;

function refusal({ setting, where }: SettingRequest, problem: string, hint?: string): Failure {
  return new Failure("invalid", `${where ?? setting}: ${problem}.`, {
    hint: hint ?? (where ? "Correct the file. Nothing was changed." : "'dspi get --list' shows the ranges."),
  });
}

export const tooOld = (name: string) =>
  new Failure("invalid", `${name}: this firmware is too old to have it.`, { hint: "Update the firmware." });

export const lacks = (name: string, { name: chip, inputs, outputs }: Chip) =>
  `this device has no ${name} (an ${chip} has ${inputs} inputs and ${outputs} outputs)`;

const lacksRequested = ({ setting, nameInFile = setting }: SettingRequest, chip: Chip) =>
  nameInFile === setting
    ? lacks(nameOnChip(setting, chip), chip)
    : `the file's ${nameInFile} is on an S/PDIF output that an ${chip.name} lacks`;

/** A new type does not inherit a `gain` that meant something else, or nothing, in the old one. */
function requestedBand(old: Band, values: Values): Band {
  if (values.type === undefined) return { ...old, ...values };
  if (values.type === 0) return { ...(old.type === 0 ? old : FLAT_BAND), ...values };
  const keepsGain = values.type === old.type || (hasGain(old.type) && hasGain(Number(values.type)));
  return { ...old, bypass: false, gain: keepsGain ? old.gain : 0, ...values };
}

/** The firmware stores a DAC mute that is off as all zeros, and drops one that has no hold time. */
function requestedDacMute(entry: SettingValue, request: SettingRequest): SettingValue {
  const usual = Object.fromEntries(DAC_MUTE.fields.map(({ name, initial }) => [name, initial]));
  const wanted = withValues(entry, { ...(!valuesOf(entry).enabled && usual), ...request.values });
  const { enabled, holdMs, pin } = valuesOf(wanted);
  const example = "Such as: dspi set dac-mute on pin=22 hold=5ms";
  if (!enabled && request.values.enabled === undefined)
    throw refusal(request, "it is off, and the firmware keeps nothing of a DAC mute that is off", example);
  if (!enabled) return { ...entry, record: Buffer.alloc(entry.record.length) };
  if (holdMs === 0) throw refusal(request, "a DAC mute that is on needs a hold of 1 ms or more");
  if (pin === NO_PIN && request.values.pin === undefined && !valuesOf(entry).enabled)
    throw refusal(request, "give it a pin too", example);
  return wanted;
}

/** The fields of the DAC mute depend on each other, so they are judged together, however they were typed. */
function withDacMuteJoined(requests: SettingRequest[], chip: Chip): SettingRequest[] {
  const parts = requests.filter(({ setting, step }) => !step && nameOnChip(setting, chip) === DAC_MUTE.name);
  const [first] = parts;
  if (!first) return requests;
  const joined = { ...first, values: Object.assign({}, ...parts.map(({ values }) => values)) };
  return [...requests.filter((request) => !parts.includes(request)), joined];
}

/** A mask can hold bits for channels that the chip lacks. A typed list that differs only in those is no change. */
function namesSameMembers(entry: SettingValue, values: Values, chip: Chip): boolean {
  const old = valuesOf(entry);
  return entry.parameter.fields.every((field) => {
    const differing = Number(values[field.name] ?? old[field.name]) ^ Number(old[field.name]);
    return field.bits && differing % 2 ** bitCount(field, chip) === 0;
  });
}

class RequestValidator {
  constructor(private readonly live: LiveState) {}

  /** Gives the record that the request makes of `entry`. A value that the device holds already is never refused. */
  async validate(entry: SettingValue, request: SettingRequest): Promise<SettingValue> {
    if (request.step)
      return this.validate(entry, {
        ...request,
        step: undefined,
        values: await afterStep(this.live, entry, request.step),
      });
    const old = valuesOf(entry);
    if (isWiring(entry.parameter) && typeof request.values.value === "string")
      throw refusal(request, "the device has no such pin, mode or rate");
    if (entry.parameter === band) return this.validateBand(entry, old as Band, request);
    if (request.values.samples !== undefined) return this.validate(entry, await this.inMilliseconds(request));
    for (const field of entry.parameter.fields) {
      const value = request.values[field.name];
      const problem =
        value === undefined || value === old[field.name] ? undefined : fieldProblem(field, value);
      if (problem) throw refusal(request, problem);
    }
    if (!request.where && namesSameMembers(entry, request.values, this.live.chip)) return entry;
    const value = Number(request.values.value);
    if (value === old.value) return entry;
    if (entry.parameter === DAC_MUTE) return requestedDacMute(entry, request);
    // These two are stored more coarsely than they are sent.
    if (entry.parameter === PARAMETERS.volume)
      return withValues(entry, { value: Math.round(value * 256) / 256 });
    if (entry.parameter === PARAMETERS.crossfeedPairs)
      return withValues(entry, { value: value & ((1 << (this.live.chip.outputs >> 1)) - 1) });
    return withValues(entry, request.values);
  }

  private async validateBand(entry: SettingValue, old: Band, request: SettingRequest): Promise<SettingValue> {
    const { fp, ...values } = request.values;
    const wanted = requestedBand(old, fp === undefined ? values : { ...values, gain: fp });
    // One field holds a gain in dB or a target in Hz, and neither may pass for the other. Files hold it raw.
    if (fp !== undefined && wanted.type !== LINKWITZ_TRANSFORM)
      throw refusal(request, "only a Linkwitz transform has an fp");
    if (!request.where && values.gain && wanted.type !== 0 && !hasGain(wanted.type))
      throw refusal(request, "this type of band has no gain");
    if (JSON.stringify(wanted) === JSON.stringify(old)) return entry;
    if (wanted.type === 0 && request.values.type === undefined && request.values.bypass === undefined)
      throw refusal(
        request,
        "the band is flat, so that would do nothing",
        "Give it a type too, such as: peak 1kHz -3dB q=1.4",
      );
    const shape = bandShapeProblem(wanted, isCrossover(entry));
    if (shape) throw refusal(request, shape);
    // Few bands come near the limit, so the sample rate is seldom worth a read.
    const problem =
      bandRangeProblem(wanted, SLOWEST_SAMPLE_RATE) && bandRangeProblem(wanted, await this.live.sampleRate());
    if (problem)
      throw refusal(
        request,
        problem,
        request.where && "--fit makes the nearest setting that the device can hold.",
      );
    return withValues(entry, { ...wanted, qp: wanted.type === LINKWITZ_TRANSFORM ? wanted.qp : 0 });
  }

  /** Rounded up, since the firmware drops any part of a sample. */
  private async inMilliseconds(request: SettingRequest): Promise<SettingRequest> {
    const { samples, value = 0 } = request.values;
    const ms = Number(value) + (Number(samples) * 1000) / (await this.live.sampleRate());
    return { ...request, values: { value: Math.ceil(ms * 1e4 - 1e-6) / 1e4 + 0 } };
  }
}

async function checkClashes(live: LiveState, wanted: Map<number, SettingValue>): Promise<void> {
  const switches = range(live.chip.outputs).map((address) => ({ parameter: outputEnabled, address }));
  const turnedOn = switches.filter((output) => {
    const entry = wanted.get(offsetOf(output));
    return entry && numberIn(entry) > numberIn(live.get(output));
  });
  for (const { address } of turnedOn) {
    const clashing = await live.read(
      clashingOutputs(live.chip, address).map((other) => switches[other] as Setting),
    );
    const enabledOther = clashing.find((entry) => numberIn(wanted.get(offsetOf(entry)) ?? entry));
    if (!enabledOther) continue;
    throw new Failure(
      "invalid",
      `Outputs ${address + 1} and ${enabledOther.address + 1} cannot both be on: they share a processor core.`,
      { hint: `Switch one off first: dspi set output.${enabledOther.address + 1}.enabled off` },
    );
  }
}

/** Checks every request against the device. `ceilings` are the `onlyLower` ones. */
export async function resolveRequests(live: LiveState, requests: SettingRequest[]) {
  const { chip } = live;
  const lacking = new Set<string>();
  const found: { request: SettingRequest; setting: Setting }[] = [];
  for (const request of withDacMuteJoined(requests, chip)) {
    const setting = settingNamed(request.setting, chip);
    if (setting && (await live.supports(setting))) found.push({ request, setting });
    else if (request.part) lacking.add(request.part);
    else if (setting) throw tooOld(request.where ?? request.setting);
    else throw refusal(request, lacksRequested(request, chip), "'dspi get' shows what it has.");
  }
  await live.read(found.map(({ setting }) => setting));
  const validator = new RequestValidator(live);
  const wanted = new Map<number, SettingValue>();
  const ceilings: SettingValue[] = [];
  for (const { request, setting } of found) {
    const earlier = wanted.get(offsetOf(setting));
    const entry = await validator.validate(earlier ?? live.get(setting), request);
    if (earlier && !request.step && setting.parameter.name.startsWith("output.") && !isSame(earlier, entry))
      throw refusal(request, "the two outputs of a pair have one pin and one type", "Give it once.");
    if (request.onlyLower) ceilings.push(entry);
    else wanted.set(offsetOf(setting), entry);
  }
  // Writing an output's delay changes its channel's too, which must be known to be taken back.
  for (const { address, record } of [...wanted.values()].filter(
    ({ parameter }) => parameter === outputDelay,
  )) {
    const follower = { parameter: channelDelay, address: chip.inputs + address, record };
    if (!wanted.has(offsetOf(follower))) wanted.set(offsetOf(follower), follower);
  }
  await live.read([...wanted.values()]);
  await checkClashes(live, wanted);
  const places = new Map(found.map(({ request, setting }) => [offsetOf(setting), request.where]));
  return {
    placeOf: (setting: Setting) => places.get(offsetOf(setting)),
    wanted: await withLinkedSettings(live, [...wanted.values()]),
    ceilings,
    lacking: [...lacking],
  };
}
