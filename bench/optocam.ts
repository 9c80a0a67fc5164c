import { once } from "node:events";
import { appendFileSync, mkdirSync, readdirSync, utimesSync, watch, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { killServer, until } from "../test/support/daemon.ts";
import {
  type Bench,
  check,
  emptyNode,
  median,
  ms,
  peakMb,
  ROOT,
  type Suite,
  sideBySide,
  times,
} from "./harness.ts";
import { checkCopied, emptyStore, freshCamera, jpeg, photoFolder } from "./photos.ts";

interface Conditions {
  /** Goes before each contender's command. */
  through?: string[];
  /** Runs before each contender, untimed. */
  prepare?(): unknown;
  /** The least share of rsync's speed that meets the target. */
  floor?: number;
}

async function firstSync(bench: Bench, folder: string, { through = [], prepare }: Conditions = {}) {
  const env = await freshCamera(bench);
  const store = emptyStore(bench);
  await prepare?.();
  const command = bench.resolve(["optocam", "sync", folder, "--to", store]);
  const ran = await bench.runWithPeakMemory([...through, ...command], env);
  checkCopied(folder, join(store, "cam"));
  return { ms: ran.ms, mb: ran.mb, env, store };
}

function copiers(bench: Bench, folder: string, conditions: Conditions = {}) {
  const { through = [], prepare } = conditions;
  const copier =
    (...command: string[]) =>
    async () => {
      const store = emptyStore(bench);
      await prepare?.();
      const ran = await bench.run([...through, ...command, `${folder}/`, store]);
      checkCopied(folder, store);
      return ran.ms;
    };
  return {
    ours: async () => (await firstSync(bench, folder, conditions)).ms,
    rsync: copier("rsync", "-a", "--fsync"),
    rclone: copier("rclone", "copy"),
    bare: copier("node", join(ROOT, "bench/peers/bare-copy.cjs")),
  };
}

async function againstCopiers(bench: Bench, what: string, folder: string, conditions?: Conditions) {
  const { floor = 0.75 } = conditions ?? {};
  const { ours, rsync, rclone, bare } = await sideBySide(5, copiers(bench, folder, conditions));
  const measured = `${ms(ours)}: ${times(rsync / ours)} as fast as \`rsync -a --fsync\`, ${times(rclone / ours)} as fast as \`rclone copy\`. A bare Node loop takes ${ms(bare)}.`;
  bench.report({
    work: `\`optocam sync\`, ${what}, to a directory`,
    measured,
    target: `at least ${floor}× rsync`,
    met: rsync / ours >= floor,
  });
}

async function startWorker(bench: Bench, folder: string, command: string[] = []) {
  const env = { ...bench.env, ...(await freshCamera(bench)) };
  const store = emptyStore(bench);
  const worker = await bench.start(
    [...command, ...bench.resolve(["optocam", "work", folder, "--to", store])],
    undefined,
    env,
  );
  mkdirSync(join(store, "cam"), { recursive: true });
  const stored = () => readdirSync(join(store, "cam")).filter((name) => !name.startsWith(".")).length;
  return { worker, store, stored };
}

export const optocamSuite: Suite = {
  "optocam sync large": (bench) =>
    againstCopiers(bench, "200 photos of 2.5 MB", photoFolder(bench, 200, 2_500_000), { floor: 0.9 }),
  "optocam sync small": (bench) =>
    againstCopiers(bench, "3,000 photos of 120 kB", photoFolder(bench, 3000, 120_000)),

  "optocam sync uncached"(bench) {
    const folder = photoFolder(bench, 3000, 120_000);
    return againstCopiers(bench, "3,000 photos of 120 kB that are not in memory", folder, {
      prepare: () => bench.run(["vmtouch", "-e", folder]),
    });
  },

  "optocam sync slow disk"(bench) {
    const delayed = ["-e", "trace=fsync", "-e", "inject=fsync:delay_exit=5ms"];
    return againstCopiers(
      bench,
      "500 photos of 120 kB, each fsync 5 ms longer",
      photoFolder(bench, 500, 120_000),
      {
        through: ["strace", "-f", "--seccomp-bpf", "-o/dev/null", ...delayed],
      },
    );
  },

  async "optocam sync idle"(bench) {
    const folder = photoFolder(bench, 3000, 120_000);
    const { env, store } = await firstSync(bench, folder);
    const idle = async () => {
      const ran = await bench.run(["optocam", "sync", folder, "--to", store, "--json"], env);
      check(ran.json().queued === 0 && ran.json().bytes === 0, "nothing was sent");
      return ran.ms;
    };
    const { node, ours } = await sideBySide(20, { node: emptyNode(bench), ours: idle });
    const measured = `${ms(ours)}, ${times(ours / node)} an empty node`;
    bench.report({
      work: "Idle `optocam sync`, 3,000 photos stored",
      measured,
      target: "at most 5.5×",
      met: ours / node <= 5.5,
    });
  },

  async "optocam work latency"(bench) {
    const folder = photoFolder(bench, 1, 120_000);
    const { store, stored } = await startWorker(bench, folder);
    await until("the worker", () => stored() === 1);
    const took: number[] = [];
    for (let shot = 0; shot < 30; shot++) {
      await delay(300);
      const watcher = watch(join(store, "cam"));
      writeFileSync(join(folder, `new_${shot}.jpg`), jpeg(2_500_000), { flush: true });
      const start = performance.now();
      while (stored() < shot + 2) await once(watcher, "change");
      took.push(performance.now() - start);
      watcher.close();
    }
    const measured = `${ms(median(took))}, at worst ${ms(Math.max(...took))}`;
    bench.report({
      work: "A new photo under `optocam work`, until stored",
      measured,
      target: "under 250 ms",
      met: Math.max(...took) < 250,
    });
  },

  async "optocam memory"(bench) {
    const video = photoFolder(bench, 0, 0);
    const part = jpeg(10_000_000);
    for (let n = 0; n < 100; n++) appendFileSync(join(video, "clip.mp4"), part);
    utimesSync(join(video, "clip.mp4"), 1e9, 1e9);
    const folders = {
      "200 large photos": photoFolder(bench, 200, 2_500_000),
      "3,000 small": photoFolder(bench, 3000, 120_000),
      "30,000 small": photoFolder(bench, 30_000, 20_000),
      "a 1 GB video": video,
    };
    const peakOf = {
      sync: async (folder: string) => (await firstSync(bench, folder)).mb,
      async work(folder: string) {
        const { worker, stored } = await startWorker(bench, folder);
        const count = readdirSync(folder).length;
        while (stored() < count) await delay(500);
        const mb = peakMb(worker.pid!);
        await killServer(worker);
        return mb;
      },
    };
    for (const [command, measurePeak] of Object.entries(peakOf)) {
      const peaks: [string, number][] = [];
      for (const [name, folder] of Object.entries(folders)) peaks.push([name, await measurePeak(folder)]);
      const [usual, largest] = [peaks.slice(0, 2), peaks.slice(2)].map((some) =>
        Math.max(...some.map(([, mb]) => mb)),
      );
      const measured = peaks.map(([name, mb]) => `${mb.toFixed(0)} MB with ${name}`).join(", ");
      bench.report({
        work: `Peak memory of \`optocam ${command}\``,
        measured,
        target: "at most 100 MB, and within 25%",
        met: usual <= 100 && largest <= usual * 1.25,
      });
    }
  },

  async "optocam beside capture"(bench) {
    const onOneCore = ["taskset", "-c", "0"];
    const folder = photoFolder(bench, 1000, 2_500_000);
    const capture = () =>
      bench.start(
        [...onOneCore, "sh", "-c", `node "$0" shot.jpg 200 >p99`, join(ROOT, "bench/peers/capture-loop.js")],
        undefined,
        bench.env,
      );
    const p99 = async () => Number((await bench.run(["cat", "p99"])).stdout);
    const { alone, beside } = await sideBySide(3, {
      alone: async () => once(await capture(), "exit").then(p99),
      async beside() {
        const cameras = [];
        for (let n = 0; n < 6; n++) cameras.push(await freshCamera(bench));
        const stores = emptyStore(bench);
        const loop = await capture();
        // One sync after another, each in a session of its own as under cron, so that the loop never runs alone.
        for (const [n, env] of cameras.entries()) {
          if (loop.exitCode !== null) break;
          await bench.run(
            [
              "setsid",
              ...onOneCore,
              ...bench.resolve(["optocam", "sync", folder, "--to", stores, `--camera=cam${n}`]),
            ],
            env,
          );
        }
        check(loop.exitCode === 0, "the syncs outlasted the loop");
        return p99();
      },
    });
    const measured = `99th percentile ${ms(beside)}, ${times(beside / alone)} that of the loop alone`;
    bench.report({
      work: "A capture loop beside `optocam sync`, on one core",
      measured,
      target: "at most 1.2×",
      met: beside / alone <= 1.2,
    });
  },
};
