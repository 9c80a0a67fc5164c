import { existsSync } from "node:fs";
import { release, type } from "node:os";
import type { Output } from "../../cli/output.ts";
import type { Define } from "../../cli/program.ts";
import { Failure } from "../../core/failure.ts";
import { printable, withoutPasswords } from "../../core/text.ts";
import { VERSION } from "../../core/version.ts";
import { matchingJobs, type PastJob } from "../capture/read/past-requests.ts";
import { jobJson } from "../capture/render/trace-view.ts";
import { runChecks } from "../doctor/checks.ts";
import type { Finding } from "../doctor/finding.ts";
import { get } from "../library/operations/get.ts";
import { health } from "../library/operations/health.ts";
import { presets } from "../library/operations/slots.ts";
import { refuseOverwrite, saveFile } from "../library/save-file.ts";
import type { MonitorEvent } from "../monitor/events.ts";
import { defaultLogFile, summariseLog } from "../monitor/log-file.ts";
import { withConsent } from "./shared/consent.ts";
import { type JobOptions, withJobOptions } from "./shared/device-options.ts";
import { type CommandContext, request } from "./shared/request.ts";
import { traceLines } from "./shared/trace-lines.ts";

type Options = JobOptions & { log?: string; yes?: boolean };

const JOBS_KEPT = 20;
const EVENTS_KEPT = 100;
const IS_SECRET = /TOKEN|PASSWORD|SECRET|KEY/;

/** A report is most needed when things fail, so a part that fails holds its failure. */
const part = <Result>(read: () => Promise<Result>) =>
  read().catch((error) => {
    const failure = Failure.from(error);
    if (failure.outcome === "cancelled") throw failure;
    return failure;
  });

async function traces(io: Output, port: string | undefined) {
  const lines = await traceLines(io, port);
  const json = (job: PastJob) =>
    jobJson({ job, events: job.events.slice(-EVENTS_KEPT), comparisons: undefined });
  return {
    recent: matchingJobs(lines, JOBS_KEPT, {}).map(json),
    failed: matchingJobs(lines, JOBS_KEPT, { failed: true }).map(json),
  };
}

async function incidents(path: string) {
  const events: MonitorEvent[] = [];
  const summary = await summariseLog(path, 0, (event) => {
    if (event.event !== "running" && events.push(event) > EVENTS_KEPT) events.shift();
  });
  return { ...summary, events };
}

async function gather(io: Output, options: Options, context: CommandContext) {
  const log = options.log ?? defaultLogFile(options.port);
  // The past comes first, before our own requests are added to it.
  const past = {
    monitor: options.log ? await incidents(log) : existsSync(log) ? await part(() => incidents(log)) : null,
    traces: await part(() => traces(io, options.port)),
  };
  const doctor: Finding[] = [];
  for await (const finding of runChecks(options, context.job)) doctor.push(finding);
  const status = await part(() => context.run("status", undefined));
  const ifAnswering = <Result>(read: () => Promise<Result>) =>
    status instanceof Failure ? status : part(read);
  return {
    created: new Date().toISOString(),
    versions: { dspi: VERSION, node: process.version, system: `${type()} ${release()} ${process.arch}` },
    port: options.port ?? null,
    baud: options.baud,
    status,
    doctor,
    health: await ifAnswering(() => health(context)),
    presets: await ifAnswering(() => presets(context)),
    settings: await ifAnswering(async () => (await get(context)).settings),
    ...past,
  };
}

/** No part reads a token. But one may have been typed as an ID or a name, and so be in a trace. */
function withoutSecrets(report: object): string {
  const secrets = Object.entries(process.env).flatMap(([name, value]) =>
    /^(DSPI|OPTOCAM)_/.test(name) && IS_SECRET.test(name) && value ? value : [],
  );
  const hide = (text: string) =>
    secrets.reduce((rest, secret) => rest.replaceAll(secret, "***"), withoutPasswords(text));
  return `${JSON.stringify(report, (_, value) => (typeof value === "string" ? printable(hide(value)) : value), 2)}\n`;
}

export const define: Define = (command, io) =>
  withJobOptions(
    command
      .option("--log <file>", "the monitor's log, if it was given one")
      .option("-y, --yes", "overwrite the file without asking"),
  )
    .description(
      "Write one JSON file to attach to a bug report: versions, doctor, health, presets, settings, recent traces and the monitor's incidents. It holds no tokens or passwords, changes nothing on the device, and works when the device does not answer.",
    )
    .argument("<file>", "where to write it, or - for stdout")
    .example("dspi report dspi-report.json", "Gather everything that a maintainer will ask for")
    .action(async (file: string, options: Options) => {
      if (file !== "-") await withConsent(options, async (yes) => yes || refuseOverwrite(file));
      await io.progress("Checking the device");
      const report = await request(io, options, (context) => gather(io, options, context));
      io.stopProgress();
      if (file === "-") return io.stdout.write(withoutSecrets(report));
      await saveFile(file, withoutSecrets(report));
      const missing = Object.entries(report).flatMap(([name, value]) =>
        value instanceof Failure ? name : [],
      );
      await io.result({ file, missing }, (paint) =>
        [
          `${paint.green("Wrote")} ${printable(file)}. It names your presets, channels, paths and the device's serial number.`,
          ...(missing.length > 0 ? [`It says why these parts are missing: ${missing.join(", ")}.`] : []),
        ].join("\n"),
      );
    });
