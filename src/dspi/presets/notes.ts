// What someone who applies a file or changes a setting should know about the effect on the speakers.
import type { ChangeResult } from "../device/settings/change.ts";
import { banksIn, curvesOf, peakOf } from "../eq/curves.ts";
import { USUAL_SAMPLE_RATE } from "../protocol/filters/response.ts";
import type { Values } from "../protocol/settings/fields.ts";
import { isHighPass, isPass } from "../protocol/settings/limits.ts";
import { describeChannels, isOutput, levelOf } from "../settings/channels.ts";
import type { Preset } from "./preset.ts";

/** Published preamps are rounded, and leave about this much. */
const HARMLESS_PEAK_DB = 0.5;

/** Twelve to the octave. More would slow every apply. */
const POINTS = 121;

type Changed = Pick<ChangeResult, "changes" | "readings" | "notes">;

const channelOf = ({ setting }: { setting: string }) => setting.split(".", 2).join(".");

function peaks({ readings }: Changed): string[] {
  return curvesOf({ banks: banksIn(readings), settings: readings }, () => true).flatMap((curve) => {
    const { db, hz } = peakOf(curve, USUAL_SAMPLE_RATE, POINTS);
    if (db <= HARMLESS_PEAK_DB) return [];
    const level = Number((curve.level - db).toFixed(1));
    const cure = curve.channels.map((channel) => `${levelOf(channel)} ${level}`).join(" ");
    return `On ${describeChannels(curve.channels)} the peak is +${db} dB at ${hz} Hz, so loud passages can clip. For headroom: dspi set ${cure}`;
  });
}

function levelsOnlyLowered({ settings }: Preset, { changes }: ChangeResult): string[] {
  const capped = settings.filter(({ onlyLower }) => onlyLower);
  const inputs = capped
    .filter(({ setting }) => !isOutput(setting) && changes.some((change) => change.setting === setting))
    .map(channelOf);
  return [
    inputs.length > 0 &&
      `The file boosts and has no preamp, so that of ${describeChannels(inputs)} comes down to 0 dB.`,
    capped.some(({ setting }) => isOutput(setting)) &&
      "On an output, the file's preamp lowers the gain and never raises it.",
  ].filter((note) => note !== false);
}

/** The preamp of the EQ before this one is easily forgotten, and makes this one quieter or louder than it was made. */
function inheritedPreamps(
  { banks, settings, format }: Preset,
  { readings, changes }: ChangeResult,
): string[] {
  const channelsAt = new Map<number, string[]>();
  for (const { channel } of format === "dspipreset" ? [] : banks) {
    const isLevel = ({ setting }: { setting: string }) => setting === levelOf(channel);
    const isSet = settings.some((request) => isLevel(request) && !request.onlyLower) || changes.some(isLevel);
    const level = Number(readings.find(isLevel)?.values.value ?? 0);
    if (!isOutput(channel) && !isSet && level !== 0)
      channelsAt.set(level, [...(channelsAt.get(level) ?? []), channel]);
  }
  return [...channelsAt].map(
    ([level, channels]) =>
      `The file has no preamp, so the earlier one of ${level} dB stays on ${describeChannels(channels)}.`,
  );
}

/** A pass filter on an output may be what keeps bass out of a tweeter. A high-pass an octave lower does not replace one. */
function lostPasses({ changes }: Changed): string[] {
  const passes = ({ type, bypass }: Values) => isPass(Number(type)) && !bypass;
  const isHigh = ({ type }: Values) => isHighPass(Number(type));
  const replaces = (next: Values, old: Values) =>
    passes(next) &&
    isHigh(next) === isHigh(old) &&
    (!isHigh(old) || Number(next.freq) >= Number(old.freq) / 2);
  return changes
    .filter((change) => isOutput(change.setting) && passes(change.from))
    .filter(
      (lost) =>
        !changes.some((other) => channelOf(other) === channelOf(lost) && replaces(other.to, lost.from)),
    )
    .map(
      ({ setting, from }) =>
        `This removes the ${from.freq} Hz ${isHigh(from) ? "high" : "low"}-pass in ${setting}, which may be protecting a speaker.`,
    );
}

export const notesOnSet = (changed: Changed): string[] => [
  ...peaks(changed),
  ...lostPasses(changed),
  ...changed.notes,
];

/** A `.dspipreset` sets the whole signal path, where one channel's peak proves nothing. */
export const notesOn = (preset: Preset, changed: ChangeResult): string[] => [
  ...levelsOnlyLowered(preset, changed),
  ...inheritedPreamps(preset, changed),
  ...notesOnSet(preset.format === "dspipreset" ? { ...changed, readings: [] } : changed),
];
