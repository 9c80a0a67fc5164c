// What someone who applies a file should know about its effect on the speakers.
import type { Changed } from "../device/change.ts";
import type { Values } from "../protocol/fields.ts";
import { isPass } from "../protocol/limits.ts";
import { USUAL_SAMPLE_RATE } from "../protocol/response.ts";
import { describeChannels, isOutput, levelOf } from "./channels.ts";
import { curvesOf, peakOf } from "./curves.ts";
import type { Preset } from "./preset.ts";

/** Published preamps are rounded, and leave about this much. */
const HARMLESS_PEAK_DB = 0.5;

/** Twelve to the octave. Every apply pays for these. */
const POINTS = 121;

const channelOf = ({ setting }: { setting: string }) => setting.split(".", 2).join(".");

function peaks({ banks }: Preset, { readings, lacking }: Changed): string[] {
  return curvesOf({ banks, settings: readings }, (channel) => !lacking.includes(channel)).flatMap((curve) => {
    const { db, hz } = peakOf(curve, USUAL_SAMPLE_RATE, POINTS);
    if (db <= HARMLESS_PEAK_DB) return [];
    const level = Number((curve.level - db).toFixed(1));
    const cure = curve.channels.map((channel) => `${levelOf(channel)} ${level}`).join(" ");
    return `On ${describeChannels(curve.channels)} the peak is +${db} dB at ${hz} Hz, so loud passages can clip. For headroom: dspi set ${cure}`;
  });
}

function levelsOnlyLowered({ settings }: Preset, { changes }: Changed): string[] {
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

/** A pass filter on an output may be what keeps bass out of a tweeter. */
function lostPasses({ changes }: Changed): string[] {
  const passes = ({ type, bypass }: Values) => isPass(Number(type)) && !bypass;
  const gained = changes.filter(({ to }) => passes(to)).map(channelOf);
  const lost = changes
    .filter(({ from }) => passes(from))
    .map(channelOf)
    .filter((channel) => isOutput(channel) && !gained.includes(channel));
  return lost.length > 0
    ? [`This removes a low-pass, high-pass or crossover from ${describeChannels([...new Set(lost)])}.`]
    : [];
}

/** A `.dspipreset` sets the whole signal path, where one channel's peak proves nothing. */
export const notesOn = (preset: Preset, changed: Changed): string[] => [
  ...levelsOnlyLowered(preset, changed),
  ...(preset.format === "dspipreset" ? [] : peaks(preset, changed)),
  ...lostPasses(changed),
  ...changed.notes,
];
