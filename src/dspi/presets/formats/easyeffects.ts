// A preset of EasyEffects, or of PulseEffects as it used to be called. Its equalizer is that of the LSP plugins.
import * as v from "valibot";
import type { Band } from "../../protocol/filters/response.ts";
import { BadText } from "../../settings/numbers.ts";
import { badFile, quoted } from "../preset.ts";
import { bandOf, rounded } from "./bands.ts";
import { located, Statements } from "./statements.ts";
import { checked, parseJson } from "./structured.ts";

// PulseEffects wrote numbers and switches as text.
const Numeric = v.pipe(
  v.union([v.number(), v.pipe(v.string(), v.decimal())]),
  v.transform(Number),
  v.finite(),
);
const Amount = v.optional(Numeric, 0);
const flag = (usual: boolean) =>
  v.pipe(
    v.optional(v.union([v.boolean(), v.picklist(["true", "false"])]), usual),
    v.transform((value) => String(value) === "true"),
  );

const EqBand = v.object({
  type: v.optional(v.string(), "Bell"),
  mode: v.optional(v.string(), "APO (DR)"),
  slope: v.optional(v.picklist(["x1", "x2", "x3", "x4"]), "x1"),
  mute: flag(false),
  solo: flag(false),
  frequency: Numeric,
  gain: Amount,
  q: Numeric,
});
const Bands = v.record(v.pipe(v.string(), v.regex(/^band\d+$/)), EqBand);
const Equalizer = v.object({
  "input-gain": v.optional(Numeric),
  "output-gain": Amount,
  balance: v.optional(v.pipe(Numeric, v.gtValue(-100), v.ltValue(100)), 0),
  "pitch-left": Amount,
  "pitch-right": Amount,
  "num-bands": v.optional(Numeric),
  "split-channels": flag(true),
  // Early PulseEffects kept its bands elsewhere, and must not be read as flat.
  left: Bands,
  right: v.optional(Bands),
});
const Switches = v.object({ bypass: flag(false), state: flag(true) });
const Chain = v.looseObject({ plugins_order: v.optional(v.array(v.string())) });
const File = v.object({ output: v.optional(Chain), input: v.optional(Chain) });

const TYPES = new Map([
  ["Bell", "peak"],
  ["Resonance", "peak"],
  ["Lo-shelf", "low-shelf"],
  ["Hi-shelf", "high-shelf"],
  ["Lo-pass", "low-pass"],
  ["Hi-pass", "high-pass"],
  ["Notch", "notch"],
  ["Allpass", "all-pass"],
]);
/** These leave the frequency response alone, so the EQ sounds the same without them. */
const LEAVES_RESPONSE = /^(limiter|level_meter|spectrum)(#\d+)?$/;
const EQUALIZER = /^equalizer(#\d+)?$/;

/** The RLC mode has its own idea of Q. Its slope is a number of equal sections, which share the gain. */
function rlcSections(type: string, band: v.InferOutput<typeof EqBand>): Band[] {
  const count = type === "notch" ? 1 : Number(band.slope.slice(1));
  const gain = band.gain / count;
  const spread = Math.sqrt(10 ** (gain / 20) + 10 ** (-gain / 20));
  const plainQ = (1 + band.q) / 2;
  const bellQ = (0.5 + band.q / count) / spread;
  const q = band.type === "Bell" ? bellQ : band.type === "Resonance" ? plainQ * spread : plainQ;
  return Array(count).fill(bandOf(type, { freq: band.frequency, gain: rounded(gain), q: rounded(q) }));
}

function sectionsOf(band: v.InferOutput<typeof EqBand>): Band[] {
  const type = TYPES.get(band.type);
  if (!type) throw new BadText(`the device has no filter of type ${quoted(band.type)}`);
  const takesGain = /peak|shelf/.test(type);
  if (takesGain && band.gain === 0) return [];
  const gain = takesGain ? band.gain : 0;
  if (band.mode === "RLC (BT)") return rlcSections(type, { ...band, gain });
  if (band.mode === "APO (DR)")
    return [bandOf(type, { freq: band.frequency, gain, q: Math.max(band.q, 0.1) })];
  throw new BadText(
    `the device has no ${quoted(band.mode)} filters; set the band's mode to APO (DR) or RLC (BT)`,
  );
}

function addEqualizer(statements: Statements, settings: unknown, where: string): void {
  const equalizer = checked(Equalizer, settings, where);
  const { "input-gain": inputGain, "output-gain": outputGain, balance } = equalizer;
  if (inputGain !== undefined || outputGain !== 0)
    statements.add({ kind: "preamp", amount: (inputGain ?? 0) + outputGain }, where, undefined);
  for (const [side, channel, sign] of [["left", "input.1", -1] as const, ["right", "input.2", 1] as const]) {
    if (balance !== 0)
      statements.add({ kind: "preamp", amount: 20 * Math.log10(1 + (sign * balance) / 100) }, where, [
        channel,
      ]);
    const source = equalizer["split-channels"] ? side : "left";
    const bands = Object.entries(equalizer[source] ?? {})
      .map(([key, band]) => ({ index: Number(key.slice("band".length)), ...band }))
      .filter(({ index }) => index < (equalizer["num-bands"] ?? Number.POSITIVE_INFINITY))
      .sort((one, other) => one.index - other.index);
    const hasSolo = bands.some(({ solo }) => solo);
    const pitch = equalizer[`pitch-${side}`];
    for (const band of bands) {
      if (band.type === "Off" || band.mute || (hasSolo && !band.solo)) continue;
      const place = `${where}, ${source}.band${band.index}`;
      const frequency = pitch === 0 ? band.frequency : rounded(band.frequency * 2 ** (pitch / 12));
      statements.addBands(
        located(place, () => sectionsOf({ ...band, frequency })),
        place,
        [channel],
      );
    }
  }
}

export function readEasyEffects(name: string, text: string): Statements {
  const file = checked(File, parseJson(name, text), name);
  const chain = file.output ?? file.input ?? {};
  const order = new Set(
    chain.plugins_order ?? Object.keys(chain).filter((key) => !/^bl[ao]cklist$/.test(key)),
  );
  if (![...order].some((plugin) => EQUALIZER.test(plugin)))
    throw badFile(
      name,
      "this EasyEffects preset has no equalizer",
      "Only its equalizer can go on the device.",
    );
  const statements = new Statements("easyeffects");
  statements.addChannels(name, undefined);
  const lacking: string[] = [];
  for (const plugin of order) {
    const where = `${name}, ${plugin.slice(0, 40)}`;
    // PulseEffects lists every effect, and may leave out the settings of one that is off.
    if (chain[plugin] === undefined && !EQUALIZER.test(plugin)) continue;
    const { bypass, state } = checked(Switches, chain[plugin], where);
    if (bypass || !state) continue;
    if (EQUALIZER.test(plugin)) addEqualizer(statements, chain[plugin], where);
    else if (LEAVES_RESPONSE.test(plugin)) statements.notApplied.add(plugin.replace(/#.*/, ""));
    else lacking.push(quoted(plugin));
  }
  if (lacking.length > 0)
    throw badFile(
      name,
      `this EasyEffects preset also uses ${lacking.slice(0, 5).join(", ")}, which cannot go on the device`,
      "For its equalizer alone, switch the other effects off in EasyEffects and save the preset again.",
    );
  statements.forgetChannelsIfAlike(["input.1", "input.2"]);
  return statements;
}
