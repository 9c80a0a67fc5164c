// What `dspi monitor` costs when it is left running: its share of the line, and its memory.
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { Failure } from "../src/core/failure.ts";
import { LogFile } from "../src/dspi/monitor/log-file.ts";
import { Monitor } from "../src/dspi/monitor/monitor.ts";
import { Summary } from "../src/dspi/monitor/summary.ts";
import { sample } from "../test/dspi/monitor/samples.ts";
import { plugIn } from "./dspi.ts";
import { check, median, residentMb, type Suite } from "./harness.ts";

const LINE_BYTES_PER_SECOND = 11_520;
const SECONDS = 20;
/** A million takes many minutes, so it is asked for: `BENCH_POLLS=1000000 npm run bench "monitor memory"`. */
const POLLS = Number(process.env.BENCH_POLLS ?? 50_000);

export const monitorSuite: Suite = {
  async "dspi monitor line"(bench) {
    for (const dialect of ["flat", "paged"]) {
      await plugIn(bench, `--dialect=${dialect}`, `--save=${dialect}.cap`);
      const lines = (await bench.run(["dspi", "monitor", `--duration=${SECONDS}`, "--json"])).stdout;
      check(JSON.parse(lines.trimEnd().split("\n").at(-1)!).polls > SECONDS / 2, "it polled every 2 s");
      const frames = readFileSync(bench.path(`${dialect}.cap`), "utf8").matchAll(/ [tr]x ([0-9a-f]+)/g);
      const bytes = [...frames].reduce((sum, [, hex]) => sum + hex.length / 2, 0);
      const percent = (100 * bytes) / SECONDS / LINE_BYTES_PER_SECOND;
      bench.report({
        work: `\`dspi monitor\`, ${dialect} RP2350, both directions added up`,
        measured: `${percent.toFixed(1)}% of 115200 baud`,
        target: "under 5%",
        met: percent > 0 && percent < 5,
      });
    }
  },

  // The owner and the simulator take a millisecond for each poll, so here the polls are answered in this process.
  async "dspi monitor million"(bench) {
    let polls = 0;
    const monitor = new Monitor(async () => {
      if (++polls % 1000 === 0) throw new Failure("timeout", "The device did not answer.");
      return sample({ usb_packets: polls, sequence: polls % 2 ** 16, counters: { usb_gaps: polls >> 4 } });
    }, "sim");
    const summary = new Summary(new Date(0).toISOString());
    const log = new LogFile(bench.path("monitor.log"), 1e6);
    setFlagsFromString("--expose-gc");
    const heapMbAfter = async (count: number) => {
      while (polls < count)
        for (const polled of await monitor.poll()) {
          // Dated as if the polls were 2 s apart, so that the incidents stay separate.
          const event = { ...polled, ts: new Date(2000 * polls).toISOString() };
          log.write(event);
          summary.add(event);
        }
      runInNewContext("gc")();
      return process.memoryUsage().heapUsed / 1e6;
    };
    const [early, late] = [await heapMbAfter(100_000), await heapMbAfter(1_000_000)];
    const { incident_count } = summary.toJSON();
    check(incident_count > 50_000, "the incidents were counted");
    bench.report({
      work: `The monitor alone, a million polls with ${incident_count.toLocaleString("en")} incidents`,
      measured: `heap ${early.toFixed(1)} MB after 100,000 and ${late.toFixed(1)} MB at the end`,
      target: "under 1 MB of growth",
      met: late - early < 1,
    });
  },

  async "dspi monitor memory"(bench) {
    bench.env.DSPI_PORT = "sim:unpaced:dropout,rate=0.001";
    bench.defer(() => bench.run(["dspi", "owner", "stop"]));
    const { child } = await bench.serve(["dspi", "monitor", "--interval=0", "--log-size=1MB"]);
    child.stdout!.resume();
    const looks: { polls: number; monitor: number; owner: number }[] = [];
    for (let polls = 0; polls < POLLS; await sleep(POLLS / 25)) {
      const { pid, outcomes } = (await bench.run(["dspi", "owner", "status", "--json"])).json();
      polls = outcomes.ok;
      looks.push({ polls, monitor: residentMb(child.pid!), owner: residentMb(pid) });
    }
    child.kill();
    // The first fifth is left for the heap to reach its working size.
    const fifth = (index: number, who: "monitor" | "owner") =>
      median(looks.filter(({ polls }) => Math.floor((5 * polls) / POLLS) === index).map((look) => look[who]));
    for (const who of ["monitor", "owner"] as const) {
      const [early, late] = [fifth(1, who), fifth(4, who)];
      bench.report({
        work: `\`dspi monitor\`, ${POLLS.toLocaleString("en")} polls with dropouts: the ${who}`,
        measured: `${early.toFixed(0)} MB in the second fifth, ${late.toFixed(0)} MB in the last`,
        target: "flat, to within 10%",
        met: late < 1.1 * early,
      });
    }
  },
};
