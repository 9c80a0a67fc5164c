// From the statements of a file to the state of each channel.
import { Failure } from "../../../core/failure.ts";
import { sumOfCurves } from "../../eq/graphic-curve.ts";
import { PEQ_BANDS } from "../../protocol/chips.ts";
import { hasGain, MAX_GAIN_DB, MIN_GAIN_DB } from "../../protocol/settings/limits.ts";
import { chipWith, isOutput, levelOf, STEREO_INPUTS } from "../../settings/channels.ts";
import { type Bank, badFile, emptyPreset, type PlacedBand, type Preset } from "../preset.ts";
import { isZeroGain, type Statement, type Statements } from "./statements.ts";

const MAX_CURVE_POINTS = 2000;

function total(statements: Statement[], kind: "preamp" | "delay" | "delay-samples") {
  const terms = statements.flatMap((statement) => (statement.kind === kind ? statement : []));
  const sum = terms.reduce((sum, { amount }) => sum + amount, 0);
  return terms[0] && { value: Number(sum.toFixed(6)), where: terms.at(-1)?.where ?? "" };
}

const hasEffect = (line: Statement) =>
  "band" in line
    ? line.band.type !== 0 && !isZeroGain(line.band)
    : ("amount" in line && line.amount !== 0) || ("points" in line && line.points.length > 0);
const boosts = (line: Statement) =>
  "band" in line && !line.band.bypass && hasGain(line.band.type) && line.band.gain > 0;

/** Bands of 0 dB keep their places only while there is room for them. */
const counted = (bands: PlacedBand[]) =>
  bands.length > PEQ_BANDS ? bands.filter((band) => !isZeroGain(band)) : bands;

function curveIn(statements: Statement[]): Bank["curve"] {
  const curves = statements.flatMap((line) => (line.kind === "curve" && line.points.length > 0 ? line : []));
  const where = curves[0]?.where;
  if (where === undefined) return undefined;
  const points = curves.flatMap((curve) => curve.points);
  if (points.length > MAX_CURVE_POINTS)
    throw badFile(where, `the curves of a channel have at most ${MAX_CURVE_POINTS} points`);
  if (points.some(({ hz, db }) => hz <= 0 || db < MIN_GAIN_DB || db > MAX_GAIN_DB))
    throw badFile(where, `a curve's points lie above 0 Hz, and from ${MIN_GAIN_DB} to +${MAX_GAIN_DB} dB`);
  return { points: sumOfCurves(curves.map((curve) => curve.points)), where };
}

function addChannel(preset: Preset, channel: string, statements: Statement[], isRequired: boolean): void {
  const isConsole = preset.format === "console";
  const part = isRequired ? undefined : channel;
  const where = statements[0]?.where ?? "";
  for (const kind of ["band", "crossover"] as const) {
    const bands = statements.flatMap((statement) => (statement.kind === kind ? statement.band : []));
    const crossover = kind === "crossover" && !isOutput(channel) && bands.find(({ type }) => type !== 0);
    if (crossover) throw badFile(crossover.where, "only outputs have crossovers");
    const curve = kind === "band" ? curveIn(statements) : undefined;
    const isSet =
      kind === "band" ? bands.length > 0 || curve || !isConsole : bands.length > 0 && isOutput(channel);
    if (isSet)
      preset.banks.push({ channel, kind, bands: counted(bands), where, part, ...(curve && { curve }) });
  }
  const set = (
    setting: string,
    { value, where }: { value: number | boolean; where: string },
    onlyLower = false,
  ) => preset.settings.push({ setting, values: { value }, where, part, onlyLower });
  const preamp = total(statements, "preamp");
  const [ms, samples] = [total(statements, "delay"), total(statements, "delay-samples")];
  const delay = ms?.value ? ms : (samples ?? ms);
  if (preamp && (preamp.value > MAX_GAIN_DB || preamp.value < MIN_GAIN_DB))
    throw badFile(
      preamp.where,
      `a preamp of ${preamp.value} dB is outside ${MIN_GAIN_DB} to +${MAX_GAIN_DB} dB`,
    );
  // An output has no preamp. Its gain gives the same headroom, but may be padding a tweeter, so it is never raised.
  if (preamp) set(levelOf(channel), preamp, isOutput(channel));
  // The file means 0 dB. A cut that is there already does no harm, but a boost would add to the file's.
  else if (!isOutput(channel) && statements.some(boosts)) set(levelOf(channel), { value: 0, where }, true);
  if (delay && isOutput(channel)) {
    const values = { value: ms?.value ?? 0, ...(samples && { samples: samples.value }) };
    preset.settings.push({ setting: `${channel}.delay`, values, where: delay.where, part });
  } else if (delay?.value)
    throw badFile(
      delay.where,
      "the device can delay only outputs",
      "Remove the line, and use 'dspi set output.1.delay'.",
    );
  for (const line of statements)
    if (line.kind === "enabled") set(`${channel}.enabled`, { value: line.isOn, where: line.where });
}

/** `chosen` is where a file that names no channel goes. */
export function presetFrom(name: string, file: Statements, chosen?: string[]): Preset {
  const { format, headers, list: statements } = file;
  if (statements.every(({ kind }) => kind === "select")) {
    throw new Failure("invalid", `${name} has no setting in it.`, {
      hint: "A preset is a .dspipreset, or text with lines such as 'Filter 1: ON PK Fc 100 Hz Gain -3 dB Q 1.4'. For a flat one, write 'Preamp: 0 dB'.",
    });
  }
  const named = statements.flatMap(({ channels }) => channels ?? []);
  const unnamed = (named.length === 0 && chosen) || STEREO_INPUTS;
  const everywhere = statements.some(({ kind, channels }) => !channels && kind !== "select") ? unnamed : [];
  const preset = emptyPreset(format, named.length > 0);
  preset.notApplied = [...file.notApplied];
  const outputs = [...headers.keys()].filter(isOutput).map((channel) => Number(channel.split(".")[1]));
  preset.chip = chipWith(outputs, headers.get("output.5") ?? "");
  for (const channel of new Set([...everywhere, ...named])) {
    const isForAll = everywhere.includes(channel) || !isOutput(channel);
    const lines = statements.filter(({ channels }) => channels?.includes(channel) ?? isForAll);
    // Programs list every channel that they know. One with no setting of its own need not exist on this device.
    const own = lines.filter(({ channels }) => channels || everywhere.includes(channel));
    addChannel(preset, channel, lines, own.some(hasEffect));
  }
  return preset;
}
