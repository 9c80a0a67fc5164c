// How soon an operator sees a new photo, with Redis and the store both behind a narrow link.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { LOOPBACK, until } from "../test/support/daemon.ts";
import { realJpeg } from "../test/support/real-jpeg.ts";
import { startRedis } from "../test/support/redis-servers.ts";
import { startRelay } from "../test/support/relay.ts";
import { startSshd } from "../test/support/ssh-server.ts";
import { check, ms, peakMb, type Suite, times } from "./harness.ts";
import { freshCamera } from "./photos.ts";

const LINK = { bitsPerSecond: 1e6, roundTripMs: 40 };

export const previewsSuite: Suite = {
  async "optocam previews"(bench) {
    const [redis, sshd] = [await startRedis(bench), await startSshd(bench)];
    const [toRedis, toStore] = [await startRelay(redis.port, LINK), await startRelay(sshd.port, LINK)];
    bench.defer(() => [toRedis.stop(), toStore.stop()]);
    sshd.trustFrom(bench.env.HOME, toStore.port);
    const folder = bench.path("photos");
    mkdirSync(folder);
    const env = await freshCamera(bench, {
      ...sshd.env("store", toStore.port),
      OPTOCAM_REDIS: `redis://${LOOPBACK}:${toRedis.port}`,
    });
    const { child } = await bench.serve(["optocam", "work", folder, "--previews", "--json"], env);
    let log = "";
    child.stdout!.on("data", (lines) => {
      log += lines;
    });
    const stored = (count: number) =>
      until("the photo", () => log.split('"uploaded"').length > count, 120_000);
    // The first photo also carries the scripts to Redis.
    writeFileSync(join(folder, "first.jpg"), realJpeg(64, 48));
    await stored(1);

    const photo = realJpeg(2592, 1944, { noise: 28, detail: 70 });
    const before = toRedis.totals.up;
    const began = performance.now();
    writeFileSync(join(folder, "new.jpg"), photo);
    await until("the preview", async () => (await redis.call("KEYS", "*preview*new.jpg")).length > 0);
    const get = ["optocam", "get", "--latest", "--preview", "-o", bench.path("seen.jpg"), "--json"];
    const seen = (await bench.run(get, { OPTOCAM_REDIS: `redis://${redis.host}` })).json();
    const seenMs = performance.now() - began;
    const extra = (toRedis.totals.up - before) / photo.length;
    check(seen.image_id.endsWith("new.jpg"), "the newest preview is of the new photo");
    await stored(2);
    const sooner = (photo.length * 8000) / LINK.bitsPerSecond / seenMs;
    const mb = peakMb(child.pid!);
    bench.report({
      work: `A new ${(photo.length / 1e6).toFixed(1)} MB photo at 1 Mbit/s, until \`get --latest --preview\` has it`,
      measured: `${ms(seenMs)}, ${times(sooner)} sooner than the photo can travel, for ${(100 * extra).toFixed(1)}% more bytes; ${mb.toFixed(0)} MB with SFTP`,
      target: "10×, 8%, 100 MB",
      met: sooner >= 10 && extra <= 0.08 && mb <= 100,
    });
  },
};
