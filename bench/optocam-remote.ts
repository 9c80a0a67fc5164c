// Through a relay that adds 40 ms to each round trip.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { startRedis } from "../test/support/redis-servers.ts";
import { type Link, startRelay } from "../test/support/relay.ts";
import { DAV_LOGIN, startNginx, startRadosgw } from "../test/support/store-servers.ts";
import { type Bench, check, ms, ROOT, type Suite, sideBySide, times } from "./harness.ts";
import { checkCopied, emptyStore, freshCamera, newServerFolder, photoFolder } from "./photos.ts";

async function relayTo(bench: Bench, port: number, link: Link = {}) {
  const relay = await startRelay(port, { roundTripMs: 40, ...link });
  bench.defer(() => relay.stop());
  return relay;
}

async function syncTo(bench: Bench, folder: string, env: Record<string, string>) {
  const camera = await freshCamera(bench, env);
  const ran = await bench.run(["optocam", "sync", folder, "--json"], camera);
  check(ran.json().uploaded === readdirSync(folder).length, "every photo was stored");
  return { ms: ran.ms, camera };
}

export const remoteSuite: Suite = {
  async "optocam distant redis"(bench) {
    const redis = await startRedis(bench);
    const { port } = await relayTo(bench, redis.port);
    const count = 10_000;
    const folder = photoFolder(bench, count, 10_000);
    const sync = async () => {
      await redis.call("FLUSHALL");
      const store = emptyStore(bench);
      const env = { OPTOCAM_TO: store, OPTOCAM_REDIS: `redis://127.0.0.1:${port}` };
      const ran = await syncTo(bench, folder, env);
      checkCopied(folder, join(store, "cam"));
      return ran.ms;
    };
    const { ours, bullmq, bare } = await sideBySide(5, {
      ours: sync,
      bare: async () =>
        (await bench.run(["node", join(ROOT, "bench/peers/bare-copy.cjs"), folder, emptyStore(bench)])).ms,
      async bullmq() {
        await redis.call("FLUSHALL");
        const store = emptyStore(bench);
        const ran = await bench.run(["node", join(ROOT, "bench/peers/bullmq.js"), `${port}`, folder, store]);
        checkCopied(folder, store);
        return ran.ms;
      },
    });
    const measured = `${((count * 1000) / ours).toFixed(0)} a second, ${times(bullmq / ours)} BullMQ with ten workers of ten. A bare Node loop with no Redis is ${times(bullmq / bare)}.`;
    bench.report({
      work: "`optocam sync`, 10,000 photos of 10 kB, Redis 40 ms away",
      measured,
      target: "at least 1.8×",
      met: bullmq / ours >= 1.8,
    });
  },

  async "optocam webdav"(bench) {
    const server = await startNginx(bench);
    const relay = await relayTo(bench, server.port);
    const folder = photoFolder(bench, 200, 120_000);
    const { user, password } = DAV_LOGIN;
    const obscured = (await bench.run(["rclone", "obscure", password])).stdout.trim();
    const peer = (command: (url: string) => string[]) => async () => {
      const name = newServerFolder(server);
      const ran = await bench.run(command(`http://127.0.0.1:${relay.port}/${name}/`));
      checkCopied(folder, join(server.root, name));
      return ran.ms;
    };
    let camera = {};
    const { ours, rclone, curl } = await sideBySide(3, {
      async ours() {
        const name = newServerFolder(server);
        const ran = await syncTo(bench, folder, server.env(name, relay.port));
        checkCopied(folder, join(server.root, name, "cam"));
        camera = ran.camera;
        return ran.ms;
      },
      rclone: peer((url) => [
        "rclone",
        "copy",
        folder,
        ":webdav:",
        `--webdav-url=${url}`,
        `--webdav-user=${user}`,
        `--webdav-pass=${obscured}`,
      ]),
      curl: peer((url) => [
        "curl",
        "-sf",
        "--parallel",
        "--parallel-max",
        "16",
        "-u",
        `${user}:${password}`,
        "-T",
        `${folder}/Optocamzero_[1-200].jpg`,
        url,
      ]),
    });
    const measured = `${ms(ours)}: ${times(rclone / ours)} as fast as \`rclone copy\`, ${times(curl / ours)} as fast as \`curl --parallel\` on 16 connections`;
    bench.report({
      work: "`optocam sync`, 200 photos of 120 kB, WebDAV 40 ms away",
      measured,
      target: "at least 4× rclone",
      met: rclone / ours >= 4,
    });
    const before = relay.totals.connections;
    await bench.run(["optocam", "sync", folder], camera);
    const connections = relay.totals.connections - before;
    bench.report({
      work: "Idle `optocam sync` to WebDAV",
      measured: `${connections} connections to the store`,
      target: "none",
      met: connections === 0,
    });
  },

  async "optocam narrow link"(bench) {
    const [count, size, bitsPerSecond] = [20, 3_000_000, 20e6];
    const folder = photoFolder(bench, count, size);
    for (const [name, start] of Object.entries({ WebDAV: startNginx, S3: startRadosgw })) {
      const server = await start(bench);
      const { port } = await relayTo(bench, server.port, { bitsPerSecond });
      const share =
        (count * size * 8000) /
        bitsPerSecond /
        (await syncTo(bench, folder, server.env(newServerFolder(server), port))).ms;
      const work = `\`optocam sync\`, 3 MB photos over 20 Mbit/s, to ${name}`;
      bench.report({
        work,
        measured: `${(100 * share).toFixed(1)}% of the link`,
        target: "at least 90%",
        met: share >= 0.9,
      });
    }
  },
};
