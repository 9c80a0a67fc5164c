// What a monitor reports. These objects are its JSON lines and the lines of its log.
import formatMs from "ms";
import { printable } from "../../core/text.ts";
import { type Cause, COUNTERS, type CounterName } from "../protocol/health.ts";

/** `idle`: no audio was coming in. `change`: a new preset, source or rate, which mutes the audio for a moment. */
export type CounterCause = Cause | "idle" | "change";

export type Value = string | number | boolean;

export type EventBody =
  | {
      event: "started";
      port?: string;
      source: string;
      sample_rate: number;
      lock: string | null;
      preset: number;
    }
  /** `frames` are trace lines. */
  | { event: "link_lost"; message: string; request_id?: string; frames?: string[] }
  | { event: "link_back"; down_ms: number }
  /** A fault on the link that sending again got round. */
  | { event: "link_fault"; faults: string[]; request_id: string; frames: string[] }
  | { event: "restart" }
  | { event: "counter"; name: CounterName; by: number; total: number; cause: CounterCause }
  /** `expected` is set where a new preset, source or rate made the receiver start again. */
  | { event: "lock_lost"; source: string; state: string; expected: boolean }
  | { event: "lock_back"; source: string; down_ms: number; expected: boolean }
  | { event: "changed"; name: string; from: Value; to: Value }
  | { event: "clipping"; channels: string[] }
  /** These two are only in the log, where they show how long the monitor ran. */
  | { event: "running" }
  | { event: "stopped" };

export type MonitorEvent = { ts: string } & EventBody;

export const eventAt = <Body extends EventBody>(time: number, body: Body) => ({
  ts: new Date(time).toISOString(),
  ...body,
});

/** Local time, as a person remembers the night. */
export const dateAndTime = (ts: string) => new Date(ts).toLocaleString("sv");

export const spanText = (ms: number) =>
  ms < 120_000 ? `${(ms / 1000).toFixed(1)} s` : formatMs(ms, { long: true });

function detailOf(event: MonitorEvent): string {
  switch (event.event) {
    case "started":
      return `${event.source} at ${event.sample_rate} Hz${event.lock ? `, ${event.lock}` : ""}, preset ${event.preset}`;
    case "link_lost":
      return event.message;
    case "link_back":
      return `after ${spanText(event.down_ms)}`;
    case "link_fault":
      return `${event.faults.join(", ")}; see 'dspi trace ${event.request_id}'`;
    case "restart":
      return "the device's counts began again";
    case "counter":
      return `${event.name} +${event.by} (${COUNTERS[event.name].meaning})${event.cause === "idle" ? ", with no audio coming in" : ""}`;
    case "lock_lost":
      return `${event.source} is ${event.state}`;
    case "lock_back":
      return `${event.source}, after ${spanText(event.down_ms)}`;
    case "changed":
      return `${event.name} ${event.from} -> ${event.to}`;
    case "clipping":
      return event.channels.join(", ");
    default:
      return "";
  }
}

export const eventText = (event: MonitorEvent) =>
  printable(`${dateAndTime(event.ts)}  ${event.event.padEnd(10)}  ${detailOf(event)}`);

/** Whether it may have been heard, or kept us from looking. */
export function isFault(event: MonitorEvent): boolean {
  if (event.event === "counter") return event.cause !== "idle" && event.cause !== "change";
  if (event.event === "lock_lost" || event.event === "lock_back") return !event.expected;
  return !["started", "changed", "running", "stopped"].includes(event.event);
}
