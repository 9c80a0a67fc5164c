// Every setting that one SET changes: its codes, its place in the bulk block, and its fields.
// A record has the layout of the bulk block, which paged firmware also uses on the wire.
import { FIRST_CROSSOVER_BAND, NAME_SIZE } from "../chips.ts";
import { FILTER_TYPES } from "../filters/filter-types.ts";
import type { Field } from "./fields.ts";
import { TUBES } from "./tubes.ts";

/**
 * What the address counts. It is the paged wValue: 0 for `device`, an index for `input`, `output` and
 * `channel`, `channel << 8 | band` for `band`, and `input << 8 | output` for `route`.
 */
export type Scope = "device" | "input" | "output" | "channel" | "band" | "route";

/** What a setting does to the sound. The order of writes, and every guard against loudness, follow from it. */
export type Role =
  /** In dB. Higher is louder. */
  | "level"
  /** A switch that holds the sound back while it is on. */
  | "mute"
  /** The switch of an output. */
  | "output"
  | "route"
  | "filter"
  /** The switch of an effect. */
  | "effect"
  /** A switch that takes filters out of the signal path while it is on. */
  | "bypass"
  /** Shapes an effect. Any change may be louder. */
  | "effect-setting"
  | "limiter-group"
  | "delay"
  | "source"
  | "name"
  | "wiring"
  /** Belongs to no preset, and leaves the level alone. */
  | "device-wide";

export interface Parameter {
  name: string;
  role: Role;
  scope: Scope;
  flatSet: number;
  /** 0 where only the bulk block shows it, in either dialect. */
  flatGet: number;
  paged: number;
  /** The address in its requests, where several parameters of the whole device share their codes. */
  wValue?: number;
  size: number;
  /** Where the record lies in the bulk block. */
  offset: (address: number) => number;
  fields: readonly Field[];
  /** The first bulk format that has it, where that is later than 18. */
  since?: number;
  needsRp2350?: boolean;
  /** Its SET writes flash, so it outlasts a restart and is never sent twice without need. */
  writesFlash?: boolean;
  /** Its number among those that share its flat codes. In both dialects, these travel as one float. */
  flatIndex?: number;
}

type Shape = Omit<Field, "name" | "at">;
type Codes = [flatSet: number, flatGet: number, paged: number];

const SIZES = { f32: 4, flag: 1, u8: 1, i8: 1, u16: 2, text: NAME_SIZE };

const flag = (initial = false): Shape => ({ type: "flag", initial });
const choice = (choices: readonly string[], initial = 0): Shape => ({ type: "u8", initial, choices });
const mask = (type: "u8" | "u16", bits: Field["bits"], initial: number): Shape => ({ type, initial, bits });
const float = (unit: string, initial: number, min?: number, max?: number): Shape => ({
  type: "f32",
  unit,
  initial,
  min,
  max,
});
const field = (name: string, at: number, shape: Shape): Field => ({ name, at, ...shape });

function record(
  name: string,
  role: Role,
  scope: Scope,
  codes: Codes,
  offset: Parameter["offset"],
  fields: Field[],
): Parameter {
  const [flatSet, flatGet, paged] = codes;
  const size = Math.max(...fields.map(({ at, type }) => at + SIZES[type]));
  return { name, role, scope, flatSet, flatGet, paged, size, offset, fields };
}

const each = (
  scope: Scope,
  name: string,
  role: Role,
  codes: Codes,
  [base, stride]: [number, number],
  shape: Shape,
) => record(name, role, scope, codes, (index) => base + stride * index, [field("value", 0, shape)]);

const single = (
  name: string,
  role: Role,
  codes: Codes,
  offset: number,
  shape: Shape,
  since?: number,
): Parameter => ({
  ...each("device", name, role, codes, [offset, 0], shape),
  since,
});

/** An effect's switch has the effect's name, and its settings have a dot and a further name. */
const effect = (name: string, codes: Codes, offset: number, shape: Shape, since?: number) =>
  single(name, name.includes(".") ? "effect-setting" : "effect", codes, offset, shape, since);

/** The bulk format of the last 1.1.6 builds and of 1.1.7. */
export const LATE_FORMAT = 32;

const subharm = (name: string, flatSet: number, paged: number, at: number, shape: Shape) =>
  effect(name, [flatSet, flatSet + 1, paged], 5944 + at, shape, LATE_FORMAT);

const tube = (name: string, index: number, at: number, shape: Shape): Parameter => ({
  ...effect(name, [0x3e, 0x3f, 0x0860 + index], 5980 + at, shape, LATE_FORMAT),
  flatIndex: index,
});

const limiter = (name: string, role: Role, index: number, at: number, shape: Shape): Parameter => ({
  ...each("output", name, role, [0x81, 0x81, 0x0710 + index], [6028 + at, 12], shape),
  since: LATE_FORMAT,
  flatIndex: index,
});

function bandOffset(address: number): number {
  const [channel, band] = [address >> 8, address & 0xff];
  return band < FIRST_CROSSOVER_BAND
    ? 824 + 16 * (12 * channel + band)
    : 4780 + 16 * (4 * channel + band - FIRST_CROSSOVER_BAND);
}

const INPUT_SOURCES = ["usb", "spdif", "i2s", "adat", "spdif2", "spdif3", "spdif4"];

export const PARAMETERS = {
  volume: single("volume", "level", [0xda, 0xdb, 0x0560], 4748, float("dB", 0, -60, 0)),
  masterVolume: single("master-volume", "level", [0xd2, 0xd3, 0x0550], 4700, float("dB", -20, -128, 0)),
  mute: single("mute", "mute", [0xdc, 0xdd, 0x0561], 4752, flag()),
  eqBypass: single("eq-bypass", "bypass", [0x46, 0x47, 0x0612], 20, flag()),
  source: single("source", "source", [0xe0, 0xe1, 0x0310], 4716, choice(INPUT_SOURCES)),
  lgSoundSync: single("lg-sound-sync", "effect", [0xe6, 0xe7, 0x0350], 4732, flag(true)),

  preamp: each("input", "preamp", "level", [0xd0, 0xd1, 0x0540], [4668, 4], float("dB", 0)),
  channelName: each("channel", "name", "name", [0x9b, 0x9c, 0x0531], [4088, NAME_SIZE], {
    type: "text",
    initial: "",
  }),
  /** Writing an output's delay sets this too. It does nothing on an input. */
  channelDelay: each("channel", "channel-delay", "delay", [0x48, 0x49, 0x0530], [64, 4], float("ms", 0, 0)),
  outputEnabled: each("output", "enabled", "output", [0x72, 0x73, 0x0520], [708, 12], flag()),
  outputMute: each("output", "mute", "mute", [0x76, 0x77, 0x0522], [709, 12], flag()),
  outputGain: each("output", "gain", "level", [0x74, 0x75, 0x0521], [712, 12], float("dB", 0)),
  outputDelay: each("output", "delay", "delay", [0x78, 0x79, 0x0523], [716, 12], float("ms", 0, 0)),
  route: record(
    "route",
    "route",
    "route",
    [0x70, 0x71, 0x0510],
    (at) => 132 + 8 * (9 * (at >> 8) + (at & 0xff)),
    [field("enabled", 0, flag()), field("invert", 1, flag()), field("gain", 4, float("dB", 0))],
  ),
  /** For the Linkwitz transform, `gain` is the target frequency in Hz and `qp` the target Q (0 means 0.707). */
  band: record("band", "filter", "band", [0x42, 0x43, 0x0610], bandOffset, [
    field("type", 0, choice(FILTER_TYPES)),
    field("bypass", 1, flag()),
    field("qp", 2, { type: "u16", initial: 0, scale: 512 }),
    field("freq", 4, float("Hz", 1000)),
    field("q", 8, float("", 0.707)),
    field("gain", 12, float("dB", 0)),
  ]),

  loudness: effect("loudness", [0x58, 0x59, 0x0730], 21, flag()),
  loudnessReference: effect("loudness.reference", [0x5a, 0x5b, 0x0731], 24, float("dB SPL", 87, 40, 100)),
  loudnessIntensity: effect("loudness.intensity", [0x5c, 0x5d, 0x0732], 28, float("%", 100, 0, 200)),
  loudnessOutputs: effect("loudness.outputs", [0xfa, 0xfb, 0x0733], 22, mask("u16", "output", 0xffff), 19),

  crossfeed: effect("crossfeed", [0x5e, 0x5f, 0x0810], 32, flag()),
  crossfeedPreset: effect(
    "crossfeed.preset",
    [0x60, 0x61, 0x0811],
    33,
    choice(["default", "chu-moy", "meier", "custom"]),
  ),
  crossfeedCutoff: effect("crossfeed.cutoff", [0x62, 0x63, 0x0812], 36, float("Hz", 700, 500, 2000)),
  crossfeedLevel: effect("crossfeed.level", [0x64, 0x65, 0x0813], 40, float("dB", 4.5, 0, 15)),
  crossfeedDelay: effect("crossfeed.time-delay", [0x66, 0x67, 0x0814], 34, flag(true)),
  crossfeedPairs: effect("crossfeed.pairs", [0xfc, 0xfd, 0x0815], 35, mask("u8", "pair", 1), 20),

  leveller: effect("leveller", [0xb4, 0xb5, 0x0720], 4648, flag()),
  levellerAmount: effect("leveller.amount", [0xb6, 0xb7, 0x0721], 4652, float("%", 50, 0, 100)),
  levellerSpeed: effect("leveller.speed", [0xb8, 0xb9, 0x0722], 4649, choice(["slow", "medium", "fast"])),
  levellerMaxGain: effect("leveller.max-gain", [0xba, 0xbb, 0x0723], 4656, float("dB", 15, 0, 35)),
  levellerLookahead: effect("leveller.lookahead", [0xbc, 0xbd, 0x0724], 4650, flag(true)),
  levellerGate: effect("leveller.gate", [0xbe, 0xbf, 0x0725], 4660, float("dB", -96, -96, 0)),
  levellerInputs: record("leveller.inputs", "effect-setting", "device", [0xde, 0xdf, 0x0726], () => 4664, [
    field("detect", 0, mask("u8", "input", 0xff)),
    field("apply", 1, mask("u8", "input", 0xff)),
  ]),

  psybass: effect("psybass", [0x30, 0x31, 0x0840], 5876, flag(), 23),
  psybassCutoff: effect("psybass.cutoff", [0x32, 0x33, 0x0841], 5880, float("Hz", 80, 30, 300), 23),
  psybassHarmonics: effect("psybass.harmonics", [0x34, 0x35, 0x0842], 5884, float("dB", 0, -24, 12), 23),
  psybassDrive: effect("psybass.drive", [0x36, 0x37, 0x0843], 5888, float("dB", 6, 0, 18), 23),
  psybassCharacter: effect("psybass.character", [0x38, 0x39, 0x0844], 5892, float("%", 50, 0, 100), 23),
  psybassOriginal: effect("psybass.original", [0x3a, 0x3b, 0x0845], 5896, float("dB", 0, -60, 0), 23),
  psybassOutputs: effect("psybass.outputs", [0x3c, 0x3d, 0x0846], 5878, mask("u16", "output", 0xffff), 23),

  subharm: subharm("subharm", 0x10, 0x0820, 0, flag()),
  subharmLow: subharm("subharm.low", 0x12, 0x0821, 4, float("dB", 0, -30, 12)),
  subharmHigh: subharm("subharm.high", 0x14, 0x0822, 8, float("dB", 0, -30, 12)),
  subharmTop: subharm("subharm.top", 0x1b, 0x0823, 16, float("dB", -30, -30, 12)),
  subharmBoost: subharm("subharm.boost", 0x16, 0x0824, 12, float("dB", 0, 0, 6)),
  subharmOutputs: subharm("subharm.outputs", 0x18, 0x0825, 2, mask("u16", "output", 0xffff)),
  subharmSelect: subharm("subharm.select", 0x1d, 0x0826, 32, choice(["all", "percussive", "sustained"])),
  subharmDepth: subharm("subharm.depth", 0xa9, 0x0827, 20, float("%", 100, 0, 100)),
  subharmHold: subharm("subharm.hold", 0xab, 0x0828, 24, float("ms", 150, 50, 400)),
  subharmCeiling: subharm("subharm.ceiling", 0xad, 0x0829, 28, float("dB", 0, -40, 0)),
  subharmLink: subharm("subharm.link-pairs", 0x2e, 0x082a, 33, flag(true)),

  tube: tube("tube", 0, 0, flag()),
  tubeOutputs: tube("tube.outputs", 1, 4, mask("u16", "output", 0xffff)),
  tubeType: tube(
    "tube.type",
    2,
    1,
    choice(
      TUBES.map(([name]) => name),
      1,
    ),
  ),
  tubeDrive: tube("tube.drive", 3, 8, float("dB", -12, -30, 24)),
  tubeBias: tube("tube.bias", 4, 12, float("%", 10, -100, 100)),
  tubeAsymmetry: tube("tube.asymmetry", 5, 16, float("dB", 3, -12, 12)),
  tubeHardness: tube("tube.hardness", 6, 20, float("%", 40, 0, 100)),
  tubeSag: tube("tube.sag", 7, 24, float("%", 15, 0, 100)),
  tubeRectifier: tube("tube.rectifier", 8, 2, choice(["solid-state", "gz34", "5u4", "5y3"], 1)),
  tubeTransformer: tube("tube.transformer", 9, 3, flag(true)),
  tubeDamping: tube("tube.damping", 10, 28, float("", 2, 1, 20)),
  tubeResonance: tube("tube.resonance", 11, 32, float("Hz", 95, 30, 150)),
  tubeMix: tube("tube.mix", 12, 36, float("%", 100, 0, 100)),
  tubeTrim: tube("tube.trim", 13, 40, float("dB", 0, -12, 12)),

  limiter: limiter("limiter", "mute", 0, 0, flag()),
  limiterThreshold: limiter("limiter.threshold", "level", 1, 4, float("dB", -1, -30, 0)),
  limiterRelease: limiter("limiter.release", "effect-setting", 2, 8, float("ms", 100, 10, 1000)),
  limiterGroup: limiter("limiter.group", "limiter-group", 3, 1, choice(["none", "1", "2", "3", "4"])),

  upmix: {
    ...record("upmix", "effect-setting", "device", [0x4a, 0x4b, 0x0880], () => 5900, [
      field("enabled", 0, flag()),
      field("center", 1, choice(["passive", "adaptive", "off"], 1)),
      field("surround", 2, choice(["off", "passive", "adaptive"], 2)),
      field("presence", 3, { type: "i8", unit: "dB", initial: 0, min: -12, max: 12, scale: 2 }),
      field("strength", 4, float("%", 100, 0, 100)),
      field("center-width", 8, float("%", 25, 0, 100)),
      field("threshold", 12, float("%", 30, 0, 95)),
      field("attack", 16, float("ms", 10, 1, 500)),
      field("release", 20, float("ms", 100, 5, 2000)),
      field("detector-high-pass", 24, float("Hz", 200, 20, 1000)),
      field("surround-delay", 28, float("ms", 12, 0, 20)),
      field("surround-high-pass", 32, float("Hz", 300, 20, 2000)),
      field("surround-low-pass", 36, float("Hz", 7000, 1000, 20000)),
      field("decorrelation", 40, float("%", 90, 0, 100)),
    ]),
    since: 25,
    needsRp2350: true,
  },
} satisfies Record<string, Parameter>;

/** Setting the tube's type sets these, and changing one of these makes the type `custom`. */
export const TUBE_VOICING = [
  PARAMETERS.tubeBias,
  PARAMETERS.tubeAsymmetry,
  PARAMETERS.tubeHardness,
  PARAMETERS.tubeSag,
];
/** The limiters of a group share these. One that joins a group takes them over. */
export const SHARED_BY_LIMITERS = [
  PARAMETERS.limiter,
  PARAMETERS.limiterThreshold,
  PARAMETERS.limiterRelease,
];

export const ALL_PARAMETERS: readonly Parameter[] = Object.values(PARAMETERS);
