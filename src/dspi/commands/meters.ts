import type { Define } from "../../cli/program.ts";
import { timerDuration, wholeNumber } from "../../cli/values.ts";
import { clamp } from "../../core/clamp.ts";
import type { Paint } from "../../core/paint.ts";
import { pause } from "../../core/wait.ts";
import type { ChannelLevel, Levels } from "../device/diagnostics/levels.ts";
import { meters } from "../library/operations/readings.ts";
import type { MonitorEvent } from "../monitor/events.ts";
import { Outage, transientFailure, wasNotRun } from "../monitor/outage.ts";
import type { RunJob } from "../owner/jobs.ts";
import { type JobOptions, withJobOptions } from "./shared/device-options.ts";
import { levelBar, levelText } from "./shared/level-bar.ts";
import { printEvent } from "./shared/print-event.ts";
import { request } from "./shared/request.ts";

interface Options extends JobOptions {
  interval: number;
  count?: number;
  resetClips?: boolean;
}

const RETRY_MS = 300;

const HOT_DB = -6;
/** The columns beside a bar. */
const LABELS_WIDTH = 28;
const CLEAR_LINE = "\x1b[K";

const decibels = ({ peak_db }: ChannelLevel) => peak_db ?? Number.NEGATIVE_INFINITY;
const mark = ({ clipped, passed_minus_6_db }: ChannelLevel) =>
  clipped ? "CLIP" : passed_minus_6_db ? ">-6dB" : "";
const cpu = ({ cpu_percent }: Levels) => cpu_percent.map((load) => `${load}%`);

function bars(levels: Levels, paint: Paint, columns: number): string[] {
  const width = clamp(columns - LABELS_WIDTH, 0, 60);
  const lines = levels.channels.map((level) => {
    const db = decibels(level);
    const bar = levelBar(paint, db, width, db > HOT_DB ? "yellow" : "green");
    return `${level.channel.padEnd(9)}${bar}${mark(level) && paint[level.clipped ? "red" : "yellow"](`  ${mark(level)}`)}`;
  });
  return [...lines, `CPU      ${cpu(levels).join("  ")}`];
}

const logLine = (time: string, levels: Levels) =>
  [
    time,
    ...levels.channels.map(
      (level) => `${level.channel}=${levelText(decibels(level))}${mark(level) && `,${mark(level)}`}`,
    ),
    `cpu=${cpu(levels).join(",")}`,
  ].join(" ");

export const define: Define = (command, io) =>
  withJobOptions(
    command
      .setting("--interval <duration>", "the time between readings", {
        parse: timerDuration("ms"),
        fallback: "100ms",
      })
      .setting("-n, --count <number>", "stop after this many readings", { parse: wholeNumber(1, 1e9) })
      .option("--reset-clips", "first clear the clips that the device remembers"),
    "low",
  )
    .description(
      "Show peak levels, clipping and CPU load until Ctrl-C. Each reading is a job of low priority, so it never holds up a change. Off a terminal, each reading is one line. It outlasts an outage and says when it began and ended; with --count, for as long as --wait.",
    )
    .example("dspi meters --reset-clips", "Watch the levels, and see whether anything clips from now on")
    .example("dspi meters --count 1 --json", "Take one reading for a script")
    .action(async (options: Options) => {
      const { interval, count = Number.POSITIVE_INFINITY } = options;
      const paint = await io.paint();
      const isRedrawn = io.stdout.isTerminal && !io.options.trace && process.env.TERM !== "dumb";
      let drawn = 0;
      const print = ({ ts, ...levels }: Levels & { ts: string }) => {
        if (io.options.json) return io.json({ outcome: "ok", ts, ...levels });
        if (io.options.quiet) return;
        if (!isRedrawn) return io.line(logLine(ts, levels));
        const lines = bars(levels, paint, io.stdout.columns ?? 80);
        io.stdout.write(
          `${drawn ? `\x1b[${drawn}F` : ""}${lines.map((line) => `${line}${CLEAR_LINE}\n`).join("")}\x1b[J`,
        );
        drawn = lines.length;
      };
      const outage = new Outage();
      const report = (event: MonitorEvent | undefined) => {
        printEvent(io, event);
        // The bars are drawn afresh below it.
        if (event) drawn = 0;
      };
      await request(io, options, async ({ signal, client, job }) => {
        const run: RunJob = (kind, input) => client.run(kind, input, { ...job, isPoll: kind === "levels" });
        for (let taken = 0; taken < count && !signal.aborted; ) {
          const [began, due] = [Date.now(), performance.now() + interval];
          try {
            const levels = await meters({ run }, { resetClips: taken === 0 && options.resetClips });
            report(outage.back());
            print(levels);
            taken++;
          } catch (error) {
            if (signal.aborted) break;
            // A script that asked for a number of readings must not wait for ever.
            const failure = transientFailure(error);
            const isTooLong =
              options.count !== undefined && (wasNotRun(failure) || outage.downMs >= options.wait);
            if (taken === 0 || isTooLong) throw error;
            if (!wasNotRun(failure)) report(outage.lost(failure.message, began));
            await pause(RETRY_MS, signal);
          }
          await io.stdout.drained();
          if (taken < count) await pause(Math.max(0, due - performance.now()), signal);
        }
        return {};
      });
    });
