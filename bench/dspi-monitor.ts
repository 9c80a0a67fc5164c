// What `dspi monitor` costs when it is left running: its share of the line, and its memory.
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { plugIn } from "./dspi.ts";
import { check, median, type Suite } from "./harness.ts";

const LINE_BYTES_PER_SECOND = 11_520;
const SECONDS = 20;
/** A million takes many minutes, so it is asked for: `BENCH_POLLS=1000000 npm run bench "monitor memory"`. */
const POLLS = Number(process.env.BENCH_POLLS ?? 50_000);

const residentMb = (pid: number) =>
  Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))![1]) / 1000;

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

  async "dspi monitor memory"(bench) {
    bench.env.DSPI_PORT = "sim:unpaced:dropout,rate=0.001";
    bench.defer(() => bench.run(["dspi", "owner", "stop"]));
    const { child } = await bench.serve(["dspi", "monitor", "--interval=0", "--log-size=1MB"]);
    child.stdout!.resume();
    const looks: { polls: number; monitor: number; owner: number }[] = [];
    for (let polls = 0; polls < POLLS; await sleep(POLLS / 200)) {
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
