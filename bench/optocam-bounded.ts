// A camera that is left alone: what its Redis holds, and the memory that a very full card takes.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { type Bench, check, ms, type Suite } from "./harness.ts";
import { cameraWithRedis, photoFolder } from "./photos.ts";

const PRUNE = ["optocam", "prune", "--same-disk", "--json"];

async function cameraWith(bench: Bench, count: number) {
  const { redis, env } = await cameraWithRedis(bench, photoFolder(bench, count, 100));
  const usedMb = async () => Number(/used_memory:(\d+)/.exec(await redis.info("memory"))?.[1]) / 1e6;
  return { env, usedMb };
}

export const boundedSuite: Suite = {
  async "optocam pruned"(bench) {
    const { env, usedMb } = await cameraWith(bench, 20_001);
    await bench.run(["optocam", "sync"], env);
    const before = await usedMb();
    check((await bench.run([...PRUNE, "--yes"], env)).json().deleted === 20_000, "every photo was pruned");
    const after = await usedMb();
    const listing = await bench.run(["optocam", "ls", "--json"], env);
    check(listing.json().count === 20_001, "every photo is still listed");
    bench.report({
      work: "Redis after 20,000 photos are pruned",
      measured: `${after.toFixed(1)} MB, from ${before.toFixed(1)} MB; \`ls\` ${ms(listing.ms)}`,
      target: "8 MB",
      met: after <= 8,
    });
  },

  async "optocam full card"(bench) {
    const count = 300_000;
    const { env, usedMb } = await cameraWith(bench, count);
    const runs = {
      sync: await bench.runWithPeakMemory(["optocam", "sync"], env),
      "idle sync": await bench.runWithPeakMemory(["optocam", "sync"], env),
      "prune as a dry run": await bench.runWithPeakMemory(PRUNE, env),
      prune: await bench.runWithPeakMemory([...PRUNE, "--yes"], env),
    };
    check(readdirSync(env.OPTOCAM_DIR).length === 1, "every photo was pruned");
    const listing = await bench.runWithPeakMemory(["optocam", "ls", "--json"], env);
    check(listing.json().count === count, "every photo is still listed");
    const pieces = readdirSync(join(env.OPTOCAM_TO, "cam/.optocam-manifest")).length;
    const shown = Object.entries({ ...runs, ls: listing }).map(
      ([name, ran]) => `${name} ${ran.mb.toFixed(0)} MB (${ms(ran.ms)})`,
    );
    bench.report({
      work: "300,000 files on the card",
      measured: `${shown.join(", ")}; then ${(await usedMb()).toFixed(1)} MB of Redis and ${pieces} pieces`,
      target: "sync and prune in 100 MB",
      met: Object.values(runs).every(({ mb }) => mb <= 100),
    });
  },
};
