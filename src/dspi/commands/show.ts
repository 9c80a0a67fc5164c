import { extname } from "node:path";
import type { Output } from "../../cli/output.ts";
import type { Define } from "../../cli/program.ts";
import { stopSignal } from "../../cli/signals.ts";
import { Failure } from "../../core/failure.ts";
import { printable } from "../../core/text.ts";
import { banksIn, curvesOf, gainsOf, peakOf, whySilent } from "../eq/curves.ts";
import { type Plot, svgPlot, terminalPlot } from "../eq/plot.ts";
import { withChannelNumbers } from "../library/channels.ts";
import { saveFile } from "../library/save-file.ts";
import { readOffline, readOfflinePair } from "../presets/offline.ts";
import type { PresetOptions } from "../presets/options.ts";
import { sweep, USUAL_SAMPLE_RATE } from "../protocol/filters/response.ts";
import { nameOnChip } from "../protocol/settings/setting-names.ts";
import { describeChannels, parseChannels, STEREO_INPUTS } from "../settings/channels.ts";
import { readable } from "../settings/readable.ts";
import { type JobOptions, withJobOptions } from "./shared/device-options.ts";
import { noteLines } from "./shared/notes.ts";
import { withFileOptions } from "./shared/preset-options.ts";
import { request } from "./shared/request.ts";

type Options = JobOptions & PresetOptions & { svg?: string };

/** Twelve to the octave. */
const JSON_POINTS = 121;

/** The chosen channels, or else the stereo inputs and whatever is not flat. */
const shownOf = (chosen: string[] | undefined) => (channel: string, isFlat: boolean) =>
  chosen?.includes(channel) ?? (!isFlat || STEREO_INPUTS.includes(channel));

/** An output that plays nothing gets a note in place of a curve. */
function audibleCurves(state: Parameters<typeof curvesOf>[0], chosen: string[] | undefined) {
  const shown = shownOf(chosen);
  const silent = new Set<string>();
  const curves = curvesOf(state, (channel, isFlat) => {
    const reason = whySilent(channel, state.settings);
    if (reason && shown(channel, isFlat))
      silent.add(`Not drawn: ${describeChannels([channel])} ${reason}, so it is silent.`);
    return !reason && shown(channel, isFlat);
  });
  return { curves, notes: [...silent] };
}

/** With two files, each curve is labelled with its file's name. */
async function plotOfFiles(
  typed: string,
  other: string | undefined,
  options: Options,
): Promise<Plot & { notes: string[] }> {
  const settings = { ...options, signal: stopSignal() };
  const files =
    other === undefined
      ? [await readOffline(typed, settings)]
      : await readOfflinePair([typed, other], settings);
  const chosen = options.channel === undefined ? undefined : parseChannels(options.channel);
  const drawn = files.map(({ name, preset, notes }) => {
    const audible = audibleCurves(preset, chosen);
    const label = other === undefined ? undefined : printable(name);
    return {
      curves: audible.curves.map((curve) => ({ ...curve, label })),
      notes: [...notes, ...audible.notes.map((note) => (label ? `${label}: ${note}` : note))],
    };
  });
  return {
    title: files.map(({ name }) => name).join(" and "),
    sampleRate: USUAL_SAMPLE_RATE,
    curves: drawn.flatMap(({ curves }) => curves),
    notes: drawn.flatMap(({ notes }) => notes),
  };
}

async function plotOfDevice(io: Output, options: Options): Promise<Plot & { notes: string[] }> {
  const { status, readings, chip, chosen } = await request(io, options, async ({ run }) => {
    const { channel } = await withChannelNumbers(options, run);
    const chosen = channel === undefined ? undefined : parseChannels(channel);
    return {
      chosen,
      status: await run("status", undefined),
      ...(await run("readSettings", { names: ["eq-bypass", "route", ...(chosen ?? ["input", "output"])] })),
    };
  });
  const sampleRate = status.sample_rate || USUAL_SAMPLE_RATE;
  return {
    title: `Live state (from ${status.active_name || `slot ${status.active}`})`,
    sampleRate,
    ...audibleCurves(
      { banks: banksIn(readings, sampleRate), settings: readings },
      chosen?.map((name) => nameOnChip(name, chip)),
    ),
  };
}

export const define: Define = (command, io) =>
  withJobOptions(withFileOptions(command).option("--svg <file>", "save the plot as an SVG image"))
    .description(
      "Draw the frequency response of a preset file, of two together, or of the live device. A curve is one channel's bands and crossovers with its preamp or gain. A file needs no device, and is drawn at 48 kHz.",
    )
    .argument("[preset]", "a file, or a name in the presets folder")
    .argument("[other]", "a second file, to draw over the first")
    .example("dspi show", "Draw what the device is playing")
    .example("dspi show --channel output.1-4", "Draw only these outputs")
    .example("dspi show room.txt --svg room.svg", "Draw a file, and save the plot")
    .example("dspi show old.txt new.peace", "Draw two files together")
    .action(async (typed: string | undefined, other: string | undefined, options: Options) => {
      const { svg } = options;
      if (svg !== undefined && !["", ".svg"].includes(extname(svg).toLowerCase()))
        throw new Failure("invalid", `--svg would write an image over ${svg}.`, {
          hint: "Give it a name that ends in .svg.",
        });
      const plot =
        typed === undefined ? await plotOfDevice(io, options) : await plotOfFiles(typed, other, options);
      const { sampleRate, notes } = plot;
      const title = printable(plot.title);
      if (svg !== undefined) await saveFile(svg, svgPlot({ ...plot, title }));
      const frequencies = sweep(JSON_POINTS).map((hz) => Number(hz.toPrecision(4)));
      const curves = plot.curves.map((curve) => ({
        preset: curve.label,
        channels: curve.channels,
        level_db: curve.level,
        bands: curve.bands.map((band) => readable("input.1.band.1", band)),
        peak_db: peakOf(curve, sampleRate).db,
        gain_db: gainsOf(curve, frequencies, sampleRate).map((gain) => Math.round(gain * 100) / 100),
      }));
      await io.result(
        { preset: plot.title, sample_rate: sampleRate, svg, notes, frequencies_hz: frequencies, curves },
        (paint) =>
          [
            paint.bold(title),
            terminalPlot(plot, paint, io.stdout.columns ?? 80),
            ...noteLines(paint, notes),
            ...(svg === undefined ? [] : [`Saved ${printable(svg)}.`]),
          ].join("\n"),
      );
    });
