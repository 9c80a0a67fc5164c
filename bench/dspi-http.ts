// What `set` costs through HTTP and the library, against the time that its frames take on the wire.
import { readFileSync } from "node:fs";
import { Agent, request } from "node:http";
import { createRequire } from "node:module";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import type * as Library from "../src/dspi/index.ts";
import { byteMsAt } from "../src/dspi/link/byte-stream.ts";
import { range } from "../src/dspi/protocol/chips.ts";
import { deviceTime, plugIn, startServer } from "./dspi.ts";
import { type Bench, check, ms, ROOT, type Suite, sideBySide, times } from "./harness.ts";

const STEPS = 100;

/** Starts `dspi serve`, and gives a function that sends it one PATCH. */
async function serve(bench: Bench) {
  const url = await startServer(bench);
  const agent = new Agent({ keepAlive: true });
  bench.defer(() => agent.destroy());
  return (values: object) =>
    new Promise<string>((resolve, reject) =>
      request(`${url}/api/settings`, { method: "PATCH", agent }, (response) => resolve(text(response)))
        .on("error", reject)
        .end(JSON.stringify(values)),
    ).then(JSON.parse);
}

/** The built library, on the bench's device and with the bench's folders. */
async function library(bench: Bench) {
  const before = { ...process.env };
  Object.assign(process.env, bench.env);
  const { connect }: typeof Library = createRequire(import.meta.url)(join(ROOT, "dist/dspi-library.cjs"));
  const dspi = await connect();
  bench.defer(async () => {
    await dspi.close();
    for (const name of Object.keys(bench.env)) delete process.env[name];
    Object.assign(process.env, before);
  });
  return dspi;
}

/** How long the bytes that pass during `work` take at 115200 baud, by the simulator's capture. */
async function wireMs(bench: Bench, work: () => Promise<unknown>): Promise<number> {
  const bytes = async () => {
    const { requests } = (await bench.run(["dspi", "decode", "wire.cap", "--summary", "--json"])).json();
    const frames = readFileSync(bench.path("wire.cap"), "utf8").trimEnd().split("\n").slice(1);
    check(requests > 0, "the simulator recorded its traffic");
    return frames.reduce((sum, line) => sum + line.split(" ")[2].length / 2, 0);
  };
  const before = await bytes();
  await work();
  return ((await bytes()) - before) * byteMsAt(115_200);
}

export const dspiHttpSuite: Suite = {
  async "dspi steps over http"(bench) {
    await plugIn(bench, "--save=wire.cap");
    const patch = await serve(bench);
    const step = () => patch({ volume: "up 0.25" });
    const wireOf = (steps: () => Promise<unknown>) => async () => {
      await patch({ volume: -40 });
      const wire = await wireMs(bench, steps);
      check((await patch({ volume: -41 })).changes[0].from === -40 + STEPS / 4, "no step was lost");
      return wire;
    };
    const { atOnce, oneByOne } = await sideBySide(3, {
      atOnce: wireOf(() => Promise.all(range(STEPS).map(step))),
      oneByOne: wireOf(async () => {
        for (const _ of range(STEPS)) await step();
      }),
    });
    bench.report({
      work: `${STEPS} steps at once over HTTP`,
      measured: `${ms(atOnce)} on the wire, ${times(atOnce / oneByOne)} that of one by one (${ms(oneByOne)})`,
      target: "at most 0.5×",
      met: atOnce / oneByOne <= 0.5,
    });
  },

  async "dspi set latency"(bench) {
    // The wire's time is taken on a second device, in turn with the others, so that all meet the same load.
    const spare = await plugIn(bench, "--no-audio", "--seed=2");
    await plugIn(bench, "--no-audio");
    const [patch, dspi] = [await serve(bench), await library(bench)];
    let turn = 0;
    const next = () => ({ volume: -10 - (turn++ % 2) });
    const timed = (set: (values: { volume: number }) => Promise<{ changes: unknown[] }>) => async () => {
      const start = performance.now();
      check((await set(next())).changes.length === 1, "the volume changed");
      return performance.now() - start;
    };
    const traces = ["", "", ""];
    for (const at of range(traces.length))
      await dspi.withOptions({ onTrace: (line) => (traces[at] += `${line}\n`) }).set(next());
    await bench.run(["dspi", "set", "volume", "-10", "--port", spare]);
    await bench.run(["dspi", "owner", "stop", "--port", spare]);
    let replayed = 0;
    const { wire, ...took } = await sideBySide(400, {
      HTTP: timed(patch),
      "the library": timed(dspi.set),
      wire: async () => deviceTime(spare, [traces[1 + (replayed++ % 2)]], 1),
    });
    for (const [way, total] of Object.entries(took)) {
      bench.report({
        work: `\`set\` of the volume through ${way}`,
        measured: `${ms(total)}: the wire's ${ms(wire)}, plus ${ms(total - wire)}`,
        target: "at most 2 ms more",
        met: total - wire <= 2,
      });
    }
  },
};
