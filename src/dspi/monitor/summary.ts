// Groups events into incidents and a timeline. It takes the same events live and from a saved log.
import type { Counts } from "../device/diagnostics/health.ts";
import type { Cause } from "../protocol/health.ts";
import { isFault, type MonitorEvent } from "./events.ts";
import { Timeline, type TimelineJson, type TimelineRow } from "./timeline.ts";

export type IncidentCause = Cause | "power" | "link" | "level";

export interface Incident {
  start: string;
  end: string;
  /** The likeliest, judged from the events. */
  cause: IncidentCause;
  /** How many of each kind. */
  events: Partial<Record<MonitorEvent["event"], number>>;
  counters: Counts;
  link_down_ms: number;
  unlocked_ms: number;
}

export interface SummaryJson {
  start: string;
  end: string;
  incident_count: number;
  /** The latest ones. */
  incidents: Incident[];
  timeline: TimelineJson;
}

/** Faults closer together than this are one incident. */
const SAME_INCIDENT_MS = 30_000;
const INCIDENTS_KEPT = 200;
/** A cause explains the signs of those after it: a power cut also drops the link and the lock. */
const PRECEDENCE: IncidentCause[] = ["power", "cable", "host", "load", "clock", "link", "level"];
const ROWS: Partial<Record<MonitorEvent["event"], TimelineRow>> = {
  link_lost: "link",
  link_fault: "link",
  restart: "restart",
  lock_lost: "lock",
  counter: "counters",
  clipping: "clipping",
  changed: "changes",
};
const DURATIONS = { link: "link_down_ms", lock: "unlocked_ms" } as const;

function causeOf(event: MonitorEvent): IncidentCause | undefined {
  if (event.event === "counter") return PRECEDENCE.find((cause) => cause === event.cause);
  if (event.event === "lock_lost") return event.source === "i2s" ? "clock" : "cable";
  if (event.event === "restart") return "power";
  if (event.event === "clipping") return "level";
  return event.event.startsWith("link") ? "link" : undefined;
}

export class Summary {
  private readonly timeline: Timeline;
  private readonly incidents: Incident[] = [];
  private count = 0;
  /** What is down now. */
  private readonly down = new Set<keyof typeof DURATIONS>();
  private end: string;

  constructor(private readonly start: string) {
    this.timeline = new Timeline(Date.parse(start));
    this.end = start;
  }

  add(event: MonitorEvent): void {
    // Nothing is known of the time between one run and the next.
    if (event.event === "started") this.down.clear();
    else this.extendTo(event.ts);
    this.end = event.ts;
    const time = Date.parse(event.ts);
    const row = ROWS[event.event];
    this.timeline.mark("watched", time);
    if (row && (isFault(event) || event.event === "changed")) this.timeline.mark(row, time);
    if (isFault(event)) this.addFault(event);
    if (event.event === "link_lost") this.down.add("link");
    if (event.event === "link_back") this.down.delete("link");
    if (event.event === "lock_lost" && !event.expected) this.down.add("lock");
    if (event.event === "lock_back") this.down.delete("lock");
  }

  toJSON(): SummaryJson {
    const { start, end, count, incidents } = this;
    return { start, end, incident_count: count, incidents, timeline: this.timeline.toJSON() };
  }

  /** Whatever is down has stayed down since the last event. */
  private extendTo(ts: string): void {
    const [from, to] = [Date.parse(this.end), Date.parse(ts)];
    const incident = this.incidents.at(-1);
    this.timeline.mark("watched", from, to);
    for (const what of this.down) {
      this.timeline.mark(what, from, to);
      if (!incident) continue;
      incident[DURATIONS[what]] += Math.max(0, to - from);
      incident.end = ts;
    }
  }

  private addFault(event: MonitorEvent): void {
    const cause = causeOf(event);
    let incident = this.incidents.at(-1);
    if (!incident || Math.abs(Date.parse(event.ts) - Date.parse(incident.end)) > SAME_INCIDENT_MS) {
      const { ts } = event;
      incident = {
        start: ts,
        end: ts,
        cause: cause ?? "cable",
        events: {},
        counters: {},
        link_down_ms: 0,
        unlocked_ms: 0,
      };
      this.count++;
      if (this.incidents.push(incident) > INCIDENTS_KEPT) this.incidents.shift();
    }
    incident.end = event.ts;
    incident.events[event.event] = (incident.events[event.event] ?? 0) + 1;
    if (event.event === "counter")
      incident.counters[event.name] = (incident.counters[event.name] ?? 0) + event.by;
    if (cause && PRECEDENCE.indexOf(cause) < PRECEDENCE.indexOf(incident.cause)) incident.cause = cause;
  }
}
