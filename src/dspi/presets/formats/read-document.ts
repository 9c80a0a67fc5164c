// Reading a `.dspipreset`. A key that is missing or null is never written.
import * as v from "valibot";
import type { SettingRequest } from "../../device/settings/requests.ts";
import { CHIPS, RP2040, RP2350 } from "../../protocol/chips.ts";
import { LINKWITZ_TRANSFORM } from "../../protocol/filters/filter-types.ts";
import { FLAT_BAND } from "../../protocol/filters/response.ts";
import type { Value } from "../../protocol/settings/fields.ts";
import { bandShapeProblem } from "../../protocol/settings/limits.ts";
import { DAC_MUTE, WIRING } from "../../protocol/settings/wiring.ts";
import { chipWith, isOutput as namesOutput } from "../../settings/channels.ts";
import { parameterNamed } from "../../settings/readable.ts";
import { badFile, emptyPreset, type Preset } from "../preset.ts";
import { channelWithId, DOCUMENT_KEYS, LIMITER_KEYS, placeOf, SCHEMA_VERSION } from "./document-keys.ts";
import { checked, parseJson } from "./structured.ts";

const LONGEST_LIST = 200;

const list = <Item extends v.GenericSchema>(item: Item) =>
  v.nullish(
    v.pipe(v.array(item), v.maxLength(LONGEST_LIST, `a list has at most ${LONGEST_LIST} entries`)),
    [],
  );
const index = v.pipe(v.number(), v.integer(), v.minValue(0), v.maxValue(255));
const number = v.nullish(v.number());
const flag = v.nullish(v.boolean());
const block = v.nullish(v.looseObject({}));

const bands = list(
  v.object({
    type: v.nullish(index, 0),
    freqHz: v.nullish(v.number(), FLAT_BAND.freq),
    q: v.nullish(v.number(), FLAT_BAND.q),
    gain: v.nullish(v.number(), 0),
    qp: v.nullish(v.number(), 0.707),
    bypass: v.nullish(v.boolean(), false),
  }),
);

const Channel = v.object({
  channelId: v.nullish(index),
  isOutput: flag,
  eqChannel: number,
  inputIndex: v.nullish(index),
  outputIndex: v.nullish(index),
  name: v.nullish(v.string()),
  delayMs: number,
  outputDelayMs: number,
  gainDb: number,
  muted: flag,
  enabled: flag,
  eq: bands,
  crossover: bands,
  limiter: block,
});

const Document = v.looseObject({
  ...Object.fromEntries(Object.keys(DOCUMENT_KEYS).map((name) => [name, block])),
  global: v.nullish(v.looseObject({ inputPreampsDb: list(number) })),
  channels: list(Channel),
  matrix: list(
    v.object({
      input: index,
      output: index,
      enabled: v.nullish(v.boolean(), false),
      invert: v.nullish(v.boolean(), false),
      gainDb: number,
    }),
  ),
  io: v.nullish(v.looseObject({ dacHwMute: block })),
});

type Channel = v.InferOutput<typeof Channel>;
type Block = Record<string, unknown>;

function parse(name: string, text: string) {
  const json = parseJson(name, text) as Block | null;
  if (typeof json?.schemaVersion === "number" && json.schemaVersion > SCHEMA_VERSION)
    throw badFile(
      name,
      `its schemaVersion is ${json.schemaVersion}, and this program reads ${SCHEMA_VERSION}`,
      "Install a newer dspi-optocam.",
    );
  if (json?.schemaVersion === undefined)
    throw badFile(
      name,
      "this JSON is not a .dspipreset, nor a preset of EasyEffects or CamillaDSP",
      "From the program that made it, export the filters as text for Equalizer APO.",
    );
  if (json.schemaVersion !== SCHEMA_VERSION)
    throw badFile(name, `this is not a .dspipreset: its schemaVersion must be the number ${SCHEMA_VERSION}`);
  return checked(Document, json, name);
}

/** Older files have none of these. */
const isIndexed = (channel: Channel) =>
  (channel.inputIndex ?? channel.outputIndex ?? channel.eqChannel ?? -1) !== -1;

/** Early DSPi Terminal builds wrote the firmware's index as the ID, which shows as an ID on the wrong side. */
function hasFirmwareIds(channels: Channel[]): boolean {
  const contradicts = ({ channelId, isOutput }: Channel) =>
    isOutput === !channelWithId(channelId ?? 0).isOutput;
  return !channels.some(isIndexed) && channels.some(contradicts);
}

function channelOf(
  { channelId, isOutput, inputIndex, outputIndex }: Channel,
  byFirmwareId: boolean,
  where: string,
): string {
  if (typeof outputIndex === "number" && isOutput !== false) return `output.${outputIndex + 1}`;
  if (typeof inputIndex === "number" && !isOutput) return `input.${inputIndex + 1}`;
  if (typeof channelId !== "number") throw badFile(where, "the channel has no channelId");
  const isPastInputs = channelId >= RP2350.inputs;
  const place = byFirmwareId
    ? { isOutput: isPastInputs, index: channelId - (isPastInputs ? RP2350.inputs : 0) }
    : channelWithId(channelId);
  if (isOutput === !place.isOutput)
    throw badFile(where, `channelId ${channelId} does not agree with isOutput`);
  return `${place.isOutput ? "output" : "input"}.${place.index + 1}`;
}

/** A request for those of `fields` that the file gives. Their types are checked against the parameter table later. */
function request(setting: string, fields: Block, where: string, part: string): SettingRequest[] {
  const given = Object.entries(fields).filter(([, value]) => value !== undefined && value !== null);
  if (given.some(([, value]) => typeof value === "object"))
    throw badFile(where, "this must be a single value");
  return given.length > 0
    ? [{ setting, values: Object.fromEntries(given) as Record<string, Value>, where, part }]
    : [];
}

function addChannel(preset: Preset, channel: string, entry: Channel, where: string): void {
  const isOutput = namesOutput(channel);
  const set = (name: string, key: keyof Channel, value = entry[key]) =>
    preset.settings.push(...request(`${channel}.${name}`, { value }, `${where}.${key}`, channel));
  set("name", "name");
  if (isOutput) {
    set("gain", "gainDb");
    set("mute", "muted");
    set("enabled", "enabled");
    set("delay", "delayMs", entry.outputDelayMs ?? entry.delayMs);
    for (const [key, name] of Object.entries(LIMITER_KEYS))
      preset.limiters.push(
        ...request(
          `${channel}.${name}`,
          { value: entry.limiter?.[key] },
          `${where}.limiter.${key}`,
          `${channel}.limiter`,
        ),
      );
  }
  // A zero must not cancel an output's delay, which shares its line. Older files hold no input's delay, and say 0.
  if (entry.delayMs || (!isOutput && isIndexed(entry))) set("channel-delay", "delayMs");
  for (const [key, kind] of [
    ["eq", "band"],
    ["crossover", "crossover"],
  ] as const) {
    const placed = entry[key].map(({ freqHz: freq, qp, ...rest }, at) => {
      const band = {
        ...rest,
        freq,
        qp: rest.type === LINKWITZ_TRANSFORM ? qp : 0,
        where: `${where}.${key}[${at}]`,
      };
      const isMisplaced = kind === "crossover" && !isOutput && band.type !== 0;
      const problem = isMisplaced
        ? "only outputs have crossovers"
        : bandShapeProblem(band, kind === "crossover");
      if (problem) throw badFile(band.where, problem);
      return band;
    });
    if (placed.length > 0 && (isOutput || kind === "band"))
      preset.banks.push({ channel, kind, bands: placed, where, part: channel });
  }
}

/** Older Windows files hold lists of pins in base64, and the fourth S/PDIF input's pin with the other three. */
function inPresentForm(io: Block): Block {
  const lists = WIRING.filter(({ key, index }) => index === 0 && typeof io[key] === "string").map(
    ({ key }) => [key, [...Buffer.from(io[key] as string, "base64")]],
  );
  const decoded: Block = { ...io, ...Object.fromEntries(lists) };
  return {
    ...decoded,
    spdifRxPin4: decoded.spdifRxPin4 ?? (decoded.spdifRxPins as unknown[] | undefined)?.[3],
  };
}

/** The chip that the file names, or else the one that its outputs point to. */
function chipOf(meta: unknown, channels: Map<string, { entry: Channel }>, routedOutputs: number[]) {
  const { platform, outputChannelCount } = (meta ?? {}) as Block;
  const stated = CHIPS.find(
    ({ name, outputs }) => name === String(platform).toUpperCase() || outputs === outputChannelCount,
  );
  const outputs = [...channels.keys()].flatMap((channel) =>
    namesOutput(channel) ? Number(channel.split(".")[1]) : [],
  );
  const fifth = channels.get(`output.${RP2040.outputs}`)?.entry.name;
  return stated?.name ?? chipWith([...outputs, ...routedOutputs.map((output) => output + 1)], fifth ?? "");
}

function wiringIn(io: Block, name: string): SettingRequest[] {
  return WIRING.flatMap((wire) => {
    const where = `${name}, io.${wire.key}`;
    const given =
      wire.index === undefined ? io[wire.key] : (io[wire.key] as unknown[] | undefined)?.[wire.index];
    if (given === undefined || given === null) return [];
    if (wire === DAC_MUTE) return request(wire.name, given as Block, where, wire.name);
    // A meaning that this table lacks is refused only if the wiring is asked for.
    const byte = wire.meanings.indexOf(given as number);
    return [
      {
        setting: wire.name,
        values: { value: byte < 0 ? "unknown" : byte },
        where,
        part: wire.name,
      },
    ];
  });
}

export function readDocument(name: string, text: string): Preset {
  const document = parse(name, text);
  const preset = emptyPreset("dspipreset", true);
  for (const [blockName, keys] of Object.entries(DOCUMENT_KEYS)) {
    for (const [key, entry] of Object.entries(keys)) {
      const { setting, field } = placeOf(entry);
      const value = (document[blockName] as Block | undefined)?.[key];
      const requests = request(
        setting,
        { [field]: value },
        `${name}, ${blockName}.${key}`,
        // A device that lacks a whole effect is said to lack that, and not each of its settings.
        parameterNamed(blockName)?.since ? blockName : setting,
      );
      (setting.endsWith("volume") ? preset.volumes : preset.settings).push(...requests);
    }
  }
  for (const [at, value] of document.global?.inputPreampsDb.entries() ?? [])
    preset.settings.push(
      ...request(
        `input.${at + 1}.preamp`,
        { value },
        `${name}, global.inputPreampsDb[${at}]`,
        `input.${at + 1}`,
      ),
    );
  const byFirmwareId = hasFirmwareIds(document.channels);
  const placed = document.channels.map((entry, at) => {
    const where = `${name}, channels[${at}]`;
    return [channelOf(entry, byFirmwareId, where), { entry, where }] as const;
  });
  // Of two entries for one channel, the later counts.
  for (const [channel, { entry, where }] of new Map(placed)) addChannel(preset, channel, entry, where);
  for (const [at, { input, output, enabled, invert, gainDb: gain }] of document.matrix.entries()) {
    const setting = `route.${input + 1}.${output + 1}`;
    preset.settings.push(
      ...request(
        setting,
        { enabled, invert, gain },
        `${name}, matrix[${at}]`,
        enabled ? setting : "unused routes",
      ),
    );
  }
  preset.wiring = wiringIn(inPresentForm(document.io ?? {}), name);
  preset.chip = chipOf(
    document.meta,
    new Map(placed),
    document.matrix.map(({ output }) => output),
  );
  const isUnknownBlock = ([key, value]: [string, unknown]) =>
    key !== "meta" && !Object.hasOwn(Document.entries, key) && value && typeof value === "object";
  preset.notApplied = Object.entries(document)
    .filter(isUnknownBlock)
    .map(([key]) => key);
  const { banks, settings, volumes, wiring, limiters } = preset;
  if ([banks, settings, volumes, wiring, limiters].every(({ length }) => length === 0))
    throw badFile(name, "it has no setting in it");
  return preset;
}
