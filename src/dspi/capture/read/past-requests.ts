// Reads the owner's trace log back into requests.
import { readFileSync } from "node:fs";
import { unless } from "../../../core/errno.ts";
import { Failure, messageOf } from "../../../core/failure.ts";

export interface TraceEvent {
  time: number;
  layer: string;
  event: string;
  fields: Record<string, string>;
}

/** One job, from `received` to `done`. A command may run several under one ID. */
export interface PastJob {
  id: string;
  events: TraceEvent[];
}

const LINE = /^(\S+Z) (\w+) request_id=("(?:[^"\\]|\\.)*"|\S+) event=(\w+)(.*)$/;
const FIELD = / (\w+)=("(?:[^"\\]|\\.)*"|\S*)/g;

function unquoted(value: string): string {
  try {
    return value.startsWith('"') ? JSON.parse(value) : value;
  } catch {
    return value;
  }
}

/** `files` go from the oldest to the newest. One that cannot be read is a failure only if no other can. */
export function readLog(files: string[], warn: (text: string) => void): string[] {
  const hint = "The log belongs to the user who runs the port's owner. Run this as that user.";
  let problem: string | undefined;
  const lines = files.flatMap((path) => {
    try {
      return unless(["ENOENT", "ENOTDIR"], () => readFileSync(path, "utf8"))?.split("\n") ?? [];
    } catch (error) {
      problem = `Cannot read a trace log (${messageOf(error)}).`;
      return [];
    }
  });
  if (problem && lines.length === 0) throw new Failure("unreachable", problem, { hint });
  if (problem) warn(`${problem} ${hint}`);
  return lines;
}

/** Lines that a full disk has cut are passed over. */
function jobsIn(lines: string[]): PastJob[] {
  const jobs: PastJob[] = [];
  const latest = new Map<string, PastJob>();
  for (const line of lines) {
    const [, iso = "", layer = "", quotedId = "", event = "", rest = ""] = LINE.exec(line) ?? [];
    const time = Date.parse(iso);
    if (Number.isNaN(time)) continue;
    const id = unquoted(quotedId);
    const fields = Object.fromEntries(
      [...rest.matchAll(FIELD)].map(([, key, value = ""]) => [key, unquoted(value)]),
    );
    let job = latest.get(id);
    if (!job || event === "received") {
      job = { id, events: [] };
      jobs.push(job);
      latest.set(id, job);
    }
    job.events.push({ time, layer, event, fields });
  }
  return jobs;
}

/** The last jobs in the log. Only its end is parsed. */
function recentJobs(lines: string[], count: number): PastJob[] {
  let from = lines.length;
  for (let found = 0; from > 0 && found < count; ) if (lines[--from]?.includes(" event=received")) found++;
  return jobsIn(lines.slice(from)).filter(({ events }) => events[0]?.event === "received");
}

export interface JobFilter {
  /** Only those that did not end `ok`, or that met a fault on the link. */
  failed?: boolean | undefined;
  since?: number | undefined;
}

const isWireFault = ({ event, fields }: TraceEvent) =>
  event === "timeout" || event === "dropped" || fields.status === "CRC_ERROR";

function hasFailed(job: PastJob): boolean {
  const { result, wire_faults } = overviewOf(job);
  return result !== "ok" || wire_faults > 0;
}

/** The last jobs in the log that pass the filter. */
export function matchingJobs(lines: string[], count: number, { failed, since }: JobFilter): PastJob[] {
  if (!failed && since === undefined) return recentJobs(lines, count);
  return recentJobs(lines, lines.length)
    .filter((job) => (job.events[0] as TraceEvent).time >= (since ?? 0) && (!failed || hasFailed(job)))
    .slice(-count);
}

export const jobsWithId = (lines: string[], id: string) =>
  jobsIn(lines.filter((line) => line.includes(id))).filter((job) => job.id === id);

const eventOf = ({ events }: PastJob, name: string) => events.find(({ event }) => event === name);

/** A job's events. If it was merged into another, the frames of the load that they shared are among them. */
export function withSharedFrames({ events }: PastJob, lines: string[]): TraceEvent[] {
  const at = events.findIndex(({ event }) => event === "merged");
  const merged = events[at];
  if (!merged?.fields.merged_into) return events;
  const leaders = jobsWithId(lines, merged.fields.merged_into).map((leader) => leader.events);
  const leader = leaders.findLast(([first]) => first && first.time <= merged.time) ?? [];
  const load = leader.slice(leader.findIndex(({ event }) => event === "started"));
  return events.toSpliced(at + 1, 0, ...load.filter(({ layer }) => layer === "serial"));
}

export function overviewOf(job: PastJob) {
  const [received, done] = [eventOf(job, "received"), eventOf(job, "done")];
  return {
    request_id: job.id,
    ts: new Date((job.events[0] as TraceEvent).time).toISOString(),
    origin: received?.layer,
    job: received?.fields.job,
    port: received?.fields.port,
    merged_into: eventOf(job, "merged")?.fields.merged_into,
    /** `unfinished` while it runs, and for ever if its owner was killed. */
    result: done?.fields.outcome ?? "unfinished",
    ms: done && Number(done.fields.ms),
    wire_faults: job.events.filter(isWireFault).length,
  };
}

/** Where the time went, in milliseconds. Each span between two events goes to the stage that the first began. */
export function stagesOf(events: TraceEvent[]) {
  const stages = { to_owner: 0, in_queue: 0, on_link: 0, between_frames: 0 };
  let stage: keyof typeof stages = "to_owner";
  for (const [index, { event, time }] of events.entries()) {
    if (event === "queued") stage = "in_queue";
    else if (event === "written") stage = "on_link";
    else if (["started", "response", "timeout"].includes(event)) stage = "between_frames";
    stages[stage] += Math.max(0, (events[index + 1]?.time ?? time) - time);
  }
  return stages;
}
