import { alignColumns } from "../../cli/columns.ts";
import type { Define } from "../../cli/program.ts";
import { timerDuration } from "../../cli/values.ts";
import { wrap } from "../../cli/wrap.ts";
import { Failure } from "../../core/failure.ts";
import type { Paint } from "../../core/paint.ts";
import { type Health, isUnlocked, MOST_LOCK_LOSSES } from "../device/diagnostics/health-changes.ts";
import { DEFAULT_LOOK_GAP_MS, health } from "../library/operations/health.ts";
import { COUNTER_NAMES, COUNTERS } from "../protocol/health.ts";
import { type JobOptions, withJobOptions } from "./shared/device-options.ts";
import { request } from "./shared/request.ts";

function factRows(paint: Paint, now: Health): string[][] {
  const lock = now.lock && paint[isUnlocked(now) ? "red" : "green"](now.lock);
  const rows = [
    ["Source", `${now.source}, ${now.playing ? "playing" : "no audio coming in"}`],
    [
      "Sample rate",
      `${now.sample_rate} Hz${now.clock_trim_ppm ? `, trimmed by ${now.clock_trim_ppm} ppm` : ""}`,
    ],
    ["Lock", lock ?? "none needed"],
    ...now.buffers.map(({ name, fill_percent, lowest_percent, highest_percent }, index) => [
      index === 0 ? "Buffers" : "",
      // The firmware's highest mark stays at 0 until it has measured the buffer.
      `${name} ${fill_percent}%${highest_percent ? ` (lowest ${lowest_percent}%, highest ${highest_percent}%)` : ""}`,
    ]),
    ["CPU", now.cpu_percent.map((load) => `${load}%`).join(", ")],
    ["Temperature", `${now.temperature_c.toFixed(1)} °C`],
    ...(now.clipped.length > 0 ? [["Has clipped", now.clipped.join(", ")]] : []),
  ];
  return rows.map(([label = "", value = ""]) => [paint.dim(label), value]);
}

function counterRows(paint: Paint, { counters, rising }: Health) {
  return COUNTER_NAMES.filter((name) => name in counters).map((name) => {
    const isFull = name.endsWith("lock_losses") && counters[name] === MOST_LOCK_LOSSES;
    return [
      name,
      `${counters[name]}${isFull ? " or more" : ""}`,
      rising[name] ? paint.red(`+${rising[name]}`) : "",
      paint.dim(COUNTERS[name].meaning),
    ];
  });
}

function verdict(paint: Paint, { findings, counters, rising }: Health): string[] {
  if (findings.length > 0)
    return findings.map(
      ({ cause, detail, advice }) => `${detail} That points to ${paint.bold(`the ${cause}`)}. ${advice}`,
    );
  if (Object.keys(rising).length > 0) return ["The outputs run dry only because no audio is coming in."];
  const hasOldFaults = Object.values(counters).some((count) => count > 0);
  return [
    `${paint.green("Nothing is rising.")}${hasOldFaults ? " The counts above are from earlier, and a preset load adds to some." : ""} For a fault that comes and goes, leave 'dspi monitor' running.`,
  ];
}

export const define: Define = (command, io) =>
  withJobOptions(
    command
      .setting("--interval <duration>", "the time between the two looks", {
        parse: timerDuration(),
        fallback: `${DEFAULT_LOOK_GAP_MS / 1000}s`,
      })
      .option("--check", "exit with 3 if something is wrong"),
  )
    .description(
      "Show the source, its rate and lock, the buffers, CPU load, temperature and every fault counter. It looks twice, and says what is rising and whether that points to the cable, the host, the clock or the load. It only reads.",
    )
    .example("dspi health", "See whether the audio is dropping out now")
    .example("dspi health --interval 30s --check --quiet", "Watch for longer, from a script")
    .action(async (options: JobOptions & { interval: number; check?: boolean }) => {
      const result = await request(io, options, (context) => health(context, options));
      const render = (paint: Paint) =>
        [
          alignColumns(factRows(paint, result)),
          alignColumns([
            ["COUNTER", "TOTAL", "RISE", "COUNTS"].map((title) => paint.bold(title)),
            ...counterRows(paint, result),
          ]),
          verdict(paint, result).map((text) => wrap(text, io.stdout.columns)),
        ]
          .map((lines) => lines.join("\n"))
          .join("\n\n");
      if (result.healthy || !options.check) return io.result(result, render);
      const causes = [...new Set(result.findings.map(({ cause }) => `the ${cause}`))].join(" and ");
      await io.fail(
        new Failure("failed", `The audio has faults that point to ${causes}.`, { fields: result }),
        { render },
      );
    });
