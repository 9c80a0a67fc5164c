// Every other optocam command, at the usual size and at ten times that.
import { Redis } from "ioredis";
import { startRedis } from "../test/support/redis-servers.ts";
import { check, ms, type Suite } from "./harness.ts";
import { emptyStore, freshCamera, photoFolder } from "./photos.ts";

const row = (name: string, [small, large]: { ms: number; mb: number }[]) =>
  `\`${name}\` ${ms(small.ms)} and ${ms(large.ms)} (${large.mb.toFixed(0)} MB)`;

export const optocamOtherCommandsSuite: Suite = {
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
        results[name] = [
          ...(results[name] ?? []),
          await bench.runWithPeakMemory(["optocam", name, ...args], env),
        ];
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
    const env = {
      OPTOCAM_REDIS: `redis://127.0.0.1:${port}`,
      OPTOCAM_DIR: photoFolder(bench, 0, 0),
      OPTOCAM_TO: emptyStore(bench),
    };
    const results: Record<string, { ms: number; mb: number }[]> = {};
    const time = async (command: string, expectedCode = 0) => {
      const ran = await bench.runWithPeakMemory(
        ["optocam", ...command.split(" "), "--json"],
        env,
        expectedCode,
      );
      const name = command.replace(/ -.*/, "");
      results[name] = [...(results[name] ?? []), ran];
      return ran.json();
    };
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
      check((await time("pending")).entries.length === count, "every entry was listed");
      check((await time("status")).backlog === count, "every entry was counted");
      await time("metrics");
      check((await time("reclaim --min-idle=0")).reclaimed === count, "every entry was reclaimed");
      check((await time("sync", 3)).dead === count, "every entry, having no file, became a dead letter");
      check((await time("dead list")).entries.length === count, "every dead letter was listed");
      check((await time("dead retry")).entries.length === count, "every dead letter was retried");
    }
    bench.report({
      work: "10,000 and 100,000 stuck entries",
      measured: Object.entries(results)
        .map(([name, sizes]) => row(name, sizes))
        .join(", "),
    });
  },
};
