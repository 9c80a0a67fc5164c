import { appendFileSync, readFileSync, statSync } from "node:fs";
import { expect, it } from "vitest";
import type { Sample } from "../../../src/dspi/device/diagnostics/sample.ts";
import { ChangeFinder } from "../../../src/dspi/monitor/changes.ts";
import {
  type EventBody,
  eventAt,
  eventText,
  isFault,
  type MonitorEvent,
} from "../../../src/dspi/monitor/events.ts";
import { LogFile, summariseLog } from "../../../src/dspi/monitor/log-file.ts";
import { Summary } from "../../../src/dspi/monitor/summary.ts";
import { Sandbox } from "../../support/sandbox.ts";
import { sample } from "./samples.ts";

const HOUR = 3_600_000;
const STARTED: EventBody = { event: "started", source: "usb", sample_rate: 48_000, lock: null, preset: 1 };
const GAP: EventBody = { event: "counter", name: "usb_gaps", by: 2, total: 2, cause: "host" };

function eventsOf(...polls: Partial<Sample>[]): MonitorEvent[] {
  const finder = new ChangeFinder();
  return polls.flatMap((poll, index) =>
    finder.next(sample(poll), index * 1000).map((body) => eventAt(0, body)),
  );
}

function summaryOf(events: [time: number, body: EventBody][]) {
  const summary = new Summary(new Date(0).toISOString());
  for (const [time, body] of events) summary.add(eventAt(time, body));
  return summary.toJSON();
}

it("reports a counter that rises with no audio once, and as no fault", () => {
  const events = eventsOf(...[0, 1, 2, 3].map((count) => ({ counters: { pdm_ring_underruns: count } })));
  expect(events).toMatchObject([{ event: "counter", cause: "idle" }]);
  expect(events.filter(isFault)).toEqual([]);
});

it("puts the silence of a preset load down to the load, and later silence to the host", () => {
  const polls = [0, 9, 9, 10].map((count, index) => ({
    usb_packets: index,
    preset: index ? 2 : 1,
    counters: { output_starvations: count },
  }));
  expect(eventsOf(...polls)).toMatchObject([
    { by: 9, cause: "change" },
    { name: "preset" },
    { by: 1, cause: "host" },
  ]);
});

it("does not blame the cable while a newly selected input finds its lock", () => {
  const events = eventsOf(
    {},
    ...["acquiring", "locked", "relocking"].map((lock) => ({ source: "spdif", lock })),
  );
  expect(events.map((event) => [event.event, isFault(event)])).toEqual([
    ["lock_lost", false],
    ["changed", false],
    ["lock_back", false],
    ["lock_lost", true],
  ]);
});

it("sees the host stop sending, clipping after the first time, and another board", () => {
  expect(eventsOf({}, { usb_packets: 1 }, { usb_packets: 1 })).toMatchObject([
    { name: "playing", to: false },
  ]);
  const clipped = ["output.1"];
  expect(eventsOf({}, { clipped }, { clipped }, { clipped, at_full_scale: clipped })).toMatchObject([
    { event: "clipping", channels: clipped },
    { event: "clipping", channels: clipped },
  ]);
  expect(eventsOf({ usb_packets: 99 }, { serial: "B" })).toMatchObject([
    { event: "changed", name: "serial" },
  ]);
});

it("makes one incident of a long power cut, and leaves the time between two runs unwatched", () => {
  const { incidents, timeline } = summaryOf([
    [0, STARTED],
    [HOUR, { event: "link_lost", message: "" }],
    [3 * HOUR, { event: "link_back", down_ms: 2 * HOUR }],
    [3 * HOUR, { event: "restart" }],
    [4 * HOUR, GAP],
    [5 * HOUR, { event: "link_lost", message: "" }],
    [8 * HOUR, STARTED],
    [9 * HOUR, { event: "stopped" }],
  ]);
  expect(incidents).toMatchObject([
    { cause: "power", link_down_ms: 2 * HOUR },
    { cause: "host", counters: { usb_gaps: 2 } },
    { cause: "link", link_down_ms: 0 },
  ]);
  expect(timeline.rows.watched).toMatch(/^#+\.+#+$/);
  expect(timeline.rows.link).toMatch(/^\.+#{14,16}\.+#\.+$/);
});

it("stays the same size however many incidents there are, and if the clock is set back", () => {
  const summary = summaryOf([
    ...Array.from({ length: 5000 }, (_, n): [number, EventBody] => [n * HOUR, GAP]),
    [-HOUR, GAP],
  ]);
  expect([summary.incident_count, summary.incidents.length]).toEqual([5001, 200]);
  expect(summary.timeline.rows.counters).toMatch(/^#{33,64}$/);
});

it("keeps a log within its limit, and reads both halves back past damaged lines", async () => {
  const path = new Sandbox().path("log");
  const first = new LogFile(path, 4000);
  for (let n = 0; n < 200; n++) first.write(eventAt(n, GAP));
  appendFileSync(path, 'null\n{"ts":"1970-01-01","event":"counter","name":"nothing"}\n{"ts":"19');
  new LogFile(path, 4000).write(eventAt(200, { event: "link_lost", message: "\x1b[2J" }));
  expect(statSync(path).size + statSync(`${path}.1`).size).toBeLessThanOrEqual(4000);
  const events: MonitorEvent[] = [];
  await summariseLog(path, 0, (event) => events.push(event));
  expect(events.length).toBeGreaterThan(15);
  expect(events.map(({ ts }) => Date.parse(ts))).toEqual(
    events.map((_, index) => 201 - events.length + index),
  );
  expect(eventText(events.at(-1)!)).not.toContain("\x1b");
});

it("leaves alone a file that is no log", () => {
  const path = new Sandbox().write("notes", "mine\n");
  expect(() => new LogFile(path, 4)).toThrow("not a log");
  expect(readFileSync(path, "utf8")).toBe("mine\n");
});
