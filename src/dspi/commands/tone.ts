import { InvalidArgumentError } from "commander";
import { confirm } from "../../cli/confirm.ts";
import type { Define } from "../../cli/program.ts";
import { duration, wholeNumber } from "../../cli/values.ts";
import { Failure } from "../../core/failure.ts";
import { plural, printable } from "../../core/text.ts";
import { pause, poll } from "../../core/wait.ts";
import { LOWEST_TONE_DB, TONE_MS } from "../device/diagnostics/tone.ts";
import type { ToneOutput } from "../device/diagnostics/tone-outputs.ts";
import { outputNumbers } from "../library/channels.ts";
import { SIGNAL_TYPES, type Signal, type ToneConfig } from "../protocol/tone.ts";
import { type JobOptions, withJobOptions } from "./shared/device-options.ts";
import { type CommandContext, request } from "./shared/request.ts";

interface Options extends JobOptions {
  signal: Signal;
  level: number;
  duration: number;
  frequency: number;
  together?: boolean;
  invert?: string;
  yes?: boolean;
}

const ASK_ABOVE_DB = -20;
/** A polarity pulse rounds its time up to a whole period. */
const OVERRUN_MS = 600;

function level(text: string): number {
  const db = /^-?[\d.]+ ?(db)?$/i.test(text) ? Number.parseFloat(text) : Number.NaN;
  if (db >= LOWEST_TONE_DB && db <= 0) return db;
  throw new InvalidArgumentError(`Give a level from ${LOWEST_TONE_DB} to 0 dB, such as -30.`);
}

function playingTime(text: string): number {
  const ms = duration()(text);
  if (ms >= TONE_MS.min && ms <= TONE_MS.max) return ms;
  throw new InvalidArgumentError(`Give a time from ${TONE_MS.min}ms to ${TONE_MS.max / 1000}s.`);
}

/** Plays one signal to its end. Gives false if Ctrl-C, a preset load or another program stopped it first. */
async function play(
  { run, signal, client, job }: CommandContext,
  tone: ToneConfig,
  onStart: (levelDb: number) => void,
) {
  const stop = () => client.run("stopTone", undefined, { ...job, signal: undefined, priority: "high" });
  const { level_db } = await run("startTone", tone);
  onStart(level_db);
  try {
    await pause(tone.durationMs, signal);
    const hasEnded = async () => {
      const status = await client.run("toneStatus", undefined, { ...job, signal: undefined });
      return !status.isPlaying && status;
    };
    const ended = signal.aborted
      ? undefined
      : await poll(hasEnded, { everyMs: 50, forMs: OVERRUN_MS, signal });
    await stop();
    return !signal.aborted && (!ended || ended.stopReason === "completed");
  } catch (error) {
    throw new Failure(
      "uncertain",
      `The test signal's end could not be read back. ${Failure.from(error).message}`,
      {
        hint: `The device stops it by itself, ${tone.durationMs / 1000} s after it began.`,
      },
    );
  }
}

const label = ({ output, name, muted }: ToneOutput) =>
  `output ${output} (${printable(name)}${muted ? ", muted" : ""})`;

export const define: Define = (command, io) =>
  withJobOptions(
    command
      .argument("[outputs...]", "by number or name, or sub; by default, all that play music")
      .setting(
        "--signal <kind>",
        "pink or white noise, a sine, a 20 Hz to 20 kHz sweep, or positive pulses",
        {
          choices: Object.keys(SIGNAL_TYPES),
          fallback: "pink",
        },
      )
      .setting("--level <dB>", "the peak, as if at the input; the volumes still apply", {
        parse: level,
        fallback: "-30",
      })
      .setting("--duration <duration>", "how long each output plays", { parse: playingTime, fallback: "2s" })
      .setting("--frequency <Hz>", "of the sine", { parse: wholeNumber(10, 20_000), fallback: "1000" })
      .option("--together", "play on all the outputs at once, not in turn")
      .option("--invert <outputs>", "invert the polarity on these")
      .option("-y, --yes", `go above ${ASK_ABOVE_DB} dB without asking`),
  )
    .description(
      "Play a quiet test signal on each output in turn, to find a swapped or inverted speaker. It passes through the output's crossover, filters, gain and the volumes. The device itself ends it on time, and it stops at once if this command is interrupted or killed.",
    )
    .example("dspi tone", "Hear which speaker is on which output")
    .example(
      "dspi tone 1 2 --together --invert 2",
      "If the bass is fuller than without --invert, one speaker is wired backwards",
    )
    .action(async (named: string[], options: Options) => {
      const { signal, level, duration, frequency, invert } = options;
      if (level > ASK_ABOVE_DB) await confirm(`A test signal at ${level} dB can be loud.`, options);
      const result = await request(io, options, async (context) => {
        const chosen = await outputNumbers(named, context.run);
        const inverted = await outputNumbers(invert === undefined ? [] : [invert], context.run);
        const { outputs } = await context.run("toneOutputs", { outputs: chosen, signal, frequency });
        const stray = inverted.find((number) => !outputs.some(({ output }) => output === number));
        if (stray)
          throw new Failure(
            "invalid",
            `--invert names output ${stray}, which is not among those to play on.`,
          );
        const played: { outputs: number[]; level_db: number }[] = [];
        for (const group of options.together ? [outputs] : outputs.map((output) => [output])) {
          const numbers = group.map(({ output }) => output);
          const tone = {
            signal,
            outputs: numbers,
            inverted,
            levelDb: level,
            durationMs: duration,
            frequency,
          };
          const isWhole = await play(context, tone, (level_db) => {
            played.push({ outputs: numbers, level_db });
            io.note(`Playing ${signal} at ${level_db} dB on ${group.map(label).join(" and ")}.`);
          });
          if (!isWhole) return { signal, played, stopped_early: true };
        }
        return { signal, played, stopped_early: false };
      });
      const count = plural(result.played.flatMap(({ outputs }) => outputs).length, "output");
      await io.result(result, (paint) =>
        result.stopped_early
          ? "The test signal was stopped early, and is off."
          : `${paint.green("Played")} on ${count}. The test signal is off.`,
      );
    });
