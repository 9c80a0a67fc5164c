// Every other optocam command, at the usual size and at ten times that.
import { Redis } from "ioredis";
import { startRedis } from "../test/support/redis-servers.ts";
import { check, ms, type Suite } from "./harness.ts";
import { emptyStore, freshCamera, photoFolder } from "./photos.ts";

const row = (name: string, [small, large]: { ms: number; mb: number }[]) =>
  `\`${name}\` ${ms(small.ms)} and ${ms(large.ms)} (${large.mb.toFixed(0)} MB)`;

export const upkeepSuite: Suite = {
  async "optocam upkeep"(bench) {
    const results: Record<string, { ms: number; mb: number }[]> = {};
    for (const count of [3000, 30_000]) {
      const folder = photoFolder(bench, count, 20_000);
      const env = await freshCamera(bench, { OPTOCAM_DIR: folder, OPTOCAM_TO: emptyStore(bench) });
      const commands = [
        "sync",
        "status",
        "metrics",
        "ls",
        "trace cam/Optocamzero_7.jpg",
        `get cam/Optocamzero_7.jpg -o got${count}.jpg`,
        "doctor",
        "verify",
        "prune --same-disk --yes",
      ];
      for (const command of commands) {
        const [name, ...args] = command.split(" ");
        results[name] = [...(results[name] ?? []), await bench.runWeighed(["optocam", name, ...args], env)];
      }
    }
    bench.report({
      work: "Other `optocam` commands, at 3,000 and 30,000 photos",
      measured: Object.entries(results)
        .map(([name, sizes]) => row(name, sizes))
        .join(", "),
    });
  },

  async "optocam pending"(bench) {
    const { port } = await startRedis(bench);
    const redis = new Redis(port, "127.0.0.1");
    bench.defer(() => redis.disconnect());
    const env = { OPTOCAM_REDIS: `redis://127.0.0.1:${port}` };
    const [listed, reclaimed]: { ms: number; mb: number }[][] = [[], []];
    for (const count of [10_000, 100_000]) {
      const filling = redis
        .pipeline()
        .flushall()
        .xgroup("CREATE", "optocam:queue", "pi-zero", "0", "MKSTREAM");
      for (let n = 0; n < count; n++)
        filling.xadd(
          "optocam:queue",
          "*",
          "image_id",
          `photo-${n}`,
          "path",
          `/photos/${n}.jpg`,
          "timestamp",
          n,
        );
      await filling.xreadgroup("GROUP", "pi-zero", "gone", "STREAMS", "optocam:queue", ">").exec();
      const pending = await bench.runWeighed(["optocam", "pending", "--json"], env);
      check(pending.json().entries.length === count, "every entry was listed");
      const reclaim = await bench.runWeighed(["optocam", "reclaim", "--min-idle=0", "--json"], env);
      check(reclaim.json().reclaimed === count, "every entry was reclaimed");
      listed.push(pending);
      reclaimed.push(reclaim);
    }
    bench.report({
      work: "10,000 and 100,000 stuck entries",
      measured: `${row("pending", listed)}, ${row("reclaim", reclaimed)}`,
    });
  },
};
