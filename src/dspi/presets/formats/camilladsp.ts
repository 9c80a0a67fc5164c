// A CamillaDSP configuration, or the part of one that REW exports: filters by name, and a pipeline that uses them.
import * as v from "valibot";
import { parse } from "yaml";
import { messageOf } from "../../../core/failure.ts";
import { RP2350 } from "../../protocol/chips.ts";
import type { Band } from "../../protocol/filters/response.ts";
import { STEREO_INPUTS } from "../../settings/channels.ts";
import { BadText } from "../../settings/numbers.ts";
import { badFile, quoted } from "../preset.ts";
import { bandOf, butterworth, linkwitzRiley, qOfOctaves, qOfSlope, rounded } from "./bands.ts";
import { located, Statements } from "./statements.ts";
import { checked } from "./structured.ts";

/** The parser's time grows with the square of the number of keys. */
const MAX_CHARACTERS = 100_000;
/** Aliases and names let a short file repeat its filters without end. */
const MAX_PIPELINE_ENTRIES = 1000;
const MAX_SLIDERS = 200;

const Finite = v.pipe(v.number(), v.finite());
const Channel = v.pipe(v.number(), v.integer(), v.minValue(0), v.maxValue(RP2350.inputs - 1));
const Name = v.pipe(v.union([v.string(), v.number()]), v.transform(String));
const Flag = v.nullish(v.boolean());
const Level = {
  gain: v.nullish(Finite, 0),
  scale: v.nullish(v.picklist(["dB", "linear"])),
  inverted: Flag,
  mute: Flag,
};
const Gain = v.strictObject(Level);
const Delay = v.object({ delay: Finite, unit: v.nullish(v.picklist(["ms", "us", "mm", "samples"]), "ms") });
const Filter = v.object({ type: v.string(), parameters: v.nullish(v.record(v.string(), v.unknown()), {}) });
const Mixer = v.object({
  mapping: v.array(
    v.object({ dest: v.number(), mute: Flag, sources: v.array(v.object({ channel: v.number(), ...Level })) }),
  ),
  channels: v.object({ in: v.number(), out: v.number() }),
});
// Strict, as CamillaDSP is: a misspelt `channels` or `bypassed` must not pass for one that was left out.
const Step = v.strictObject({
  type: v.picklist(["Filter", "Mixer", "Processor"]),
  description: v.nullish(v.unknown()),
  bypassed: Flag,
  name: v.nullish(Name, ""),
  names: v.nullish(v.array(Name), []),
  /** Before version 3, a step had one channel. */
  channel: v.nullish(Channel),
  channels: v.nullish(v.array(Channel)),
});
const ByName = v.nullish(v.record(v.string(), v.unknown()), {});
const Config = v.strictObject({
  title: v.nullish(v.unknown()),
  description: v.nullish(v.unknown()),
  devices: v.optional(v.unknown()),
  processors: v.nullish(v.unknown()),
  filters: ByName,
  mixers: ByName,
  pipeline: v.nullish(v.array(Step)),
});

type Parameters = Record<string, unknown>;

const MS_PER_UNIT = { ms: 1, us: 1 / 1000, mm: 1 / 343 };
const WITH_Q = new Map([
  ["Peaking", "peak"],
  ["Lowshelf", "low-shelf"],
  ["Highshelf", "high-shelf"],
  ["Lowpass", "low-pass"],
  ["Highpass", "high-pass"],
  ["Notch", "notch"],
  ["Allpass", "all-pass"],
]);

function numberIn(parameters: Parameters, key: string, usual?: number): number {
  const value = parameters[key] ?? usual;
  if (typeof value === "number" && Number.isFinite(value)) return value;
  throw new BadText(`${key} must be a number`);
}

/** CamillaDSP widens a band that lies near half the sample rate, which is taken to be 48 kHz here. */
function qOfBandwidth(octaves: number, freq: number): number {
  const angle = (2 * Math.PI * freq) / 48_000;
  return qOfOctaves((octaves * angle) / Math.sin(angle));
}

function biquad(parameters: Parameters): Band {
  const number = (key: string) => numberIn(parameters, key);
  const kind = String(parameters.type);
  if (kind === "LinkwitzTransform")
    return bandOf("linkwitz", {
      freq: number("freq_act"),
      q: number("q_act"),
      gain: number("freq_target"),
      qp: number("q_target"),
    });
  const type = WITH_Q.get(kind.replace(/(?<=shelf|pass)FO$/, ""));
  if (!type) throw new BadText(`the device has no filter of type ${quoted(kind)}`);
  const [freq, gain] = [number("freq"), /peak|shelf/.test(type) ? number("gain") : 0];
  if (kind.endsWith("FO")) return bandOf(`${type}1`, { freq, gain });
  const width = type.endsWith("shelf") ? "slope" : "bandwidth";
  if ((parameters[width] ?? undefined) === undefined) return bandOf(type, { freq, gain, q: number("q") });
  if (typeof parameters.q === "number") throw new BadText(`it takes a q or a ${width}, not both`);
  const q = width === "slope" ? qOfSlope(number(width), gain) : qOfBandwidth(number(width), freq);
  return bandOf(type, { freq, gain, q });
}

function graphicEqualizer(parameters: Parameters): Band[] {
  const { gains } = parameters;
  if (!v.is(v.array(Finite), gains) || gains.length > MAX_SLIDERS)
    throw new BadText(`gains must be a list of at most ${MAX_SLIDERS} numbers`);
  const [low, high] = [numberIn(parameters, "freq_min", 20), numberIn(parameters, "freq_max", 20_000)];
  const octaves = Math.log2(high / low) / gains.length;
  return gains.map((gain, at) => {
    const freq = rounded(low * 2 ** ((at + 0.5) * octaves));
    return bandOf("peak", { freq, gain, q: qOfBandwidth(octaves, freq) });
  });
}

function biquadCombo(parameters: Parameters): Band[] {
  const number = (key: string) => numberIn(parameters, key);
  const kind = String(parameters.type);
  const [, family, side] = /^(Butterworth|LinkwitzRiley)(Low|High)pass$/.exec(kind) ?? [];
  if (family) {
    const sections = family === "Butterworth" ? butterworth : linkwitzRiley;
    return sections(side === "Low" ? "low-pass" : "high-pass", number("freq"), number("order"));
  }
  if (kind === "GraphicEqualizer") return graphicEqualizer(parameters);
  if (kind === "Tilt")
    return [
      bandOf("low-shelf", { freq: 110, q: 0.35, gain: -number("gain") / 2 }),
      bandOf("high-shelf", { freq: 3500, q: 0.35, gain: number("gain") / 2 }),
    ];
  if (kind !== "FivePointPeq") throw new BadText(`the device has no filter of type ${quoted(kind)}`);
  return Object.entries({ ls: "low-shelf", p1: "peak", p2: "peak", p3: "peak", hs: "high-shelf" })
    .map(([key, type]) =>
      bandOf(type, { freq: number(`f${key}`), gain: number(`g${key}`), q: number(`q${key}`) }),
    )
    .filter(({ q }) => q !== 0);
}

function decibels({ gain, scale, inverted, mute }: v.InferOutput<typeof Gain>): number {
  const isLinear = scale === "linear";
  if (mute || (isLinear && gain === 0))
    throw new BadText("it mutes a channel, which an EQ file cannot do here");
  if (Boolean(inverted) !== (isLinear && gain < 0))
    throw new BadText("it inverts a channel; take that out, and use 'dspi set route.1.1 invert'");
  return isLinear ? rounded(20 * Math.log10(Math.abs(gain))) : gain;
}

function addFilter(statements: Statements, filter: unknown, where: string, channels: string[] | undefined) {
  const { type, parameters } = checked(Filter, filter, where);
  if (type === "Biquad") statements.addBands([biquad(parameters)], where, channels);
  else if (type === "BiquadCombo") statements.addBands(biquadCombo(parameters), where, channels);
  else if (type === "Gain")
    statements.add({ kind: "preamp", amount: decibels(checked(Gain, parameters, where)) }, where, channels);
  else if (type === "Delay") {
    const { delay, unit } = checked(Delay, parameters, where);
    if (unit === "samples") statements.add({ kind: "delay-samples", amount: delay }, where, channels);
    else statements.add({ kind: "delay", amount: delay * MS_PER_UNIT[unit] }, where, channels);
  }
  // Neither changes the response, and the device has a volume of its own.
  else if (type === "Volume" || type === "Dither") statements.notApplied.add(type.toLowerCase());
  else
    throw new BadText(
      `the device has nothing like CamillaDSP's ${quoted(type)}; take it out of the pipeline`,
    );
}

/** Only a mixer that leaves each channel in its place: which output feeds which speaker is not ours to guess. */
function addMixer(statements: Statements, mixer: unknown, where: string): void {
  const { mapping, channels } = checked(Mixer, mixer, where);
  const routes = mapping.flatMap(({ dest, mute, sources }) =>
    sources.filter((source) => !mute && !source.mute).map((source) => ({ dest, ...source })),
  );
  const kept = new Set(routes.flatMap(({ dest, channel }) => (dest === channel ? dest : [])));
  if (![channels.in, channels.out, routes.length].every((count) => count === kept.size))
    throw badFile(
      where,
      "this CamillaDSP mixer routes channels, and only the filters of a file can be applied",
      "Set the routes with 'dspi set route.1.3 on', put each output's filters in a file of their own, and apply that with --channel output.3.",
    );
  for (const route of routes) {
    const amount = decibels(route);
    if (amount !== 0) statements.add({ kind: "preamp", amount }, where, [`input.${route.dest + 1}`]);
  }
}

function parseYaml(name: string, text: string): unknown {
  if (text.length > MAX_CHARACTERS) throw badFile(name, "a CamillaDSP file is at most 100 kB");
  try {
    return parse(text.replace(/\r\n?/g, "\n"), { merge: true, logLevel: "error" });
  } catch (error) {
    throw badFile(name, `this CamillaDSP file is not valid YAML (${messageOf(error).split(/:?\n/)[0]})`);
  }
}

/** `isPlaced` says that the user has chosen channels, which a file with only one set of filters then goes to. */
export function readCamillaDsp(name: string, text: string, isPlaced: boolean): Statements {
  const { devices, filters, mixers, pipeline } = checked(Config, parseYaml(name, text), name);
  const statements = new Statements("camilladsp");
  // Filters that were cut out of a configuration are all meant. In a whole one, only the pipeline counts.
  const usual =
    devices === undefined ? [checked(Step, { type: "Filter", names: Object.keys(filters) }, name)] : [];
  const lookUp = (section: Parameters, key: string) => {
    if (Object.hasOwn(section, key)) return section[key];
    throw new BadText("the pipeline uses it, and the file does not define it");
  };
  const steps = pipeline ?? usual;
  if (steps.reduce((count, { names }) => count + Math.max(1, names.length), 0) > MAX_PIPELINE_ENTRIES)
    throw badFile(name, `a pipeline has at most ${MAX_PIPELINE_ENTRIES} steps and filters`);
  for (const step of steps) {
    const numbers = step.channels ?? (typeof step.channel === "number" ? [step.channel] : undefined);
    const channels = numbers && [...new Set(numbers)].map((number) => `input.${number + 1}`);
    const where = `${name}, ${step.type.toLowerCase()} ${quoted(step.name)}`;
    if (channels?.length === 0) continue;
    if (step.type === "Filter") statements.addChannels(name, channels);
    if (step.bypassed) continue;
    if (step.type === "Processor")
      throw badFile(where, "the device has nothing like CamillaDSP's processors; bypass this step");
    if (step.type === "Mixer") located(where, () => addMixer(statements, lookUp(mixers, step.name), where));
    for (const filter of step.names) {
      const place = `${name}, filter ${quoted(filter)}`;
      located(place, () => addFilter(statements, lookUp(filters, filter), place, channels));
    }
  }
  if (statements.list.length === 0)
    throw badFile(
      name,
      "this CamillaDSP file has no filter in its pipeline",
      "Only the filters that the pipeline names are applied.",
    );
  if (isPlaced) statements.forgetChannelsIfAlike();
  // A whole configuration plays a channel with no step as it is.
  else if (devices !== undefined) statements.addChannels(name, STEREO_INPUTS);
  return statements;
}
