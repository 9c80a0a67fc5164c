import { rmSync } from "node:fs";
import fc from "fast-check";
import { expect, it } from "vitest";
import { type EventBody, eventAt, eventText, type MonitorEvent } from "../../../src/dspi/monitor/events.ts";
import { LogFile, summariseLog } from "../../../src/dspi/monitor/log-file.ts";
import { Summary } from "../../../src/dspi/monitor/summary.ts";
import { Sandbox } from "../../support/sandbox.ts";

const RUNS = { seed: 20, numRuns: 100 };

const bodiesWith = (text: string): EventBody[] => [
  { event: "started", source: "usb", sample_rate: 48_000, lock: null, preset: 1 },
  { event: "link_lost", message: text },
  { event: "link_back", down_ms: 1500 },
  { event: "link_fault", faults: [text], request_id: "a", frames: [] },
  { event: "restart" },
  { event: "counter", name: "usb_gaps", by: 2, total: 2, cause: "host" },
  { event: "lock_lost", source: "spdif", state: text, expected: false },
  { event: "lock_back", source: "spdif", down_ms: 20, expected: false },
  { event: "changed", name: "preset", from: 1, to: text },
  { event: "clipping", channels: [text] },
  { event: "running" },
  { event: "stopped" },
];

const anyEvent = fc
  .tuple(fc.nat(86_400_000), fc.nat(11), fc.string({ unit: "binary", maxLength: 8 }))
  .map(([time, kind, text]): MonitorEvent => eventAt(time, bodiesWith(text)[kind]));

async function readAll(path: string) {
  const events: MonitorEvent[] = [];
  return { events, summary: await summariseLog(path, 0, (event) => events.push(event)) };
}

it("gives back any events, and the summary that they gave while they happened", async () => {
  const path = new Sandbox().path("log");
  await fc.assert(
    fc.asyncProperty(fc.array(anyEvent, { minLength: 1 }), async (events) => {
      rmSync(path, { force: true });
      const [log, summary] = [new LogFile(path, 1 << 20), new Summary(events[0].ts)];
      for (const event of events) {
        log.write(event);
        summary.add(event);
      }
      expect(await readAll(path)).toEqual({ events, summary: summary.toJSON() });
    }),
    RUNS,
  );
});

it("reads on past a line with any value anywhere, and can print whatever it accepts", async () => {
  const sandbox = new Sandbox();
  const last = eventAt(5000, { event: "stopped" });
  const replacement = fc.oneof(
    fc.jsonValue({ maxDepth: 2 }),
    fc.constantFrom({ toString: 1 }, "\x1b[2J", 1e308),
  );
  await fc.assert(
    fc.asyncProperty(anyEvent, fc.nat(6), replacement, async (event, place, value) => {
      let at = 0;
      const line = JSON.stringify(event, (_, own) => (at++ === place ? value : own));
      const { events, summary } = await readAll(sandbox.write("log", `${line}\n${JSON.stringify(last)}\n`));
      expect([events.at(-1), summary?.end]).toEqual([last, last.ts]);
      expect(events.map(eventText).join("")).not.toContain("\x1b");
    }),
    { ...RUNS, numRuns: 400 },
  );
});
