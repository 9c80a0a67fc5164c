import { rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, it } from "vitest";
import type { ServerGroup } from "../../support/daemon.ts";
import { startCluster, startRedis } from "../../support/redis-servers.ts";
import { Sandbox } from "../../support/sandbox.ts";
import { startNginx, startRadosgw } from "../../support/store-servers.ts";
import { newServerGroup } from "../../support/test-servers.ts";
import { contents, Rig } from "../rig.ts";
import { storedIn } from "../stores/contract.ts";

const CAMERAS = 20;
const PHOTOS = 12;
const KILLS = 3;

/** Cameras that are alike in name, folder and file names. */
const fleet = (count: number, env: Record<string, string>, photos: number) =>
  Array.from({ length: count }, () => {
    const camera = new Rig();
    Object.assign(camera.env, env);
    camera.photos(photos, 30_000);
    return camera;
  });

const oneRedis = async (serverGroup: ServerGroup) => `redis://${(await startRedis(serverGroup)).host}`;
const cluster = async (serverGroup: ServerGroup) => (await startCluster(serverGroup)).address;

it.each([
  ["one Redis and WebDAV", oneRedis, startNginx],
  ["a cluster and S3", cluster, startRadosgw],
])(
  "stores every photo of 20 identical cameras once, under random kills, on %s",
  { timeout: 180_000 },
  async (_, redis, store) => {
    const serverGroup = newServerGroup();
    const [OPTOCAM_REDIS, server] = await Promise.all([redis(serverGroup), store(serverGroup)]);
    const cameras = fleet(CAMERAS, { OPTOCAM_REDIS, ...server.env("fleet") }, PHOTOS);
    // Each kill comes after a number of trace lines, so that it falls in mid-work on any machine.
    const moments = fc.sample(fc.integer({ min: 1, max: PHOTOS * 4 }), { numRuns: CAMERAS * KILLS, seed: 6 });
    let killed = 0;
    await Promise.all(
      cameras.map(async (camera, index) => {
        for (const lines of moments.slice(index * KILLS, (index + 1) * KILLS)) {
          const sync = camera.start(["optocam", "sync", "--trace"]);
          const kill = () => sleep(lines * 3).then(() => sync.child.kill("SIGKILL"));
          sync.child.stderr?.on("data", () => sync.stderr().split("\n").length > lines && kill());
          if ((await sync.finished).code === null) killed++;
        }
        await expect
          .poll(() => camera.json("sync"), { timeout: 90_000 })
          .toMatchObject({ outcome: "ok", waiting: 0 });
      }),
    );
    expect(killed).toBeGreaterThan(CAMERAS);
    const taken = cameras.flatMap(({ folder }) => Object.values(contents(folder)));
    expect(Object.values(await storedIn(cameras[0])).sort()).toEqual(taken.sort());
    const { json } = await new Sandbox().run(["optocam", "status", "--json", "--redis", OPTOCAM_REDIS]);
    expect(json.cameras).toHaveLength(CAMERAS);
    expect(json).toMatchObject({ backlog: 0, dead: 0 });
  },
);

it.each([
  ["one Redis", oneRedis],
  ["a cluster", cluster],
])("lets a laptop with only --redis see and mend every camera's queue on %s", async (_, redis) => {
  const address = await redis(newServerGroup());
  const cameras = fleet(3, { OPTOCAM_REDIS: address }, 4);
  for (const camera of cameras) {
    // A file where the store needs a folder makes one photo a dead letter.
    camera.write("store/cam/trip", "in the way");
    camera.photo("trip/a.jpg");
    expect(await camera.json("sync", "--max-retries", "1")).toMatchObject({ uploaded: 4, dead: 1 });
    camera.photos(2, 1_000_000);
    const sync = camera.start(["optocam", "sync", "--trace", "--bwlimit", "10k"]);
    await expect.poll(() => sync.stderr().match(/event=locked/g)?.length).toBeGreaterThan(0);
    sync.child.kill("SIGKILL");
    await sync.finished;
  }

  const laptop = new Sandbox();
  const ask = async (...args: string[]) =>
    (await laptop.run(["optocam", ...args, "--json", "--redis", address])).json;
  const camerasIn = ({ entries }: any) =>
    new Set(entries.map((entry: any) => entry.image_id.split("/")[0])).size;
  expect(await ask("status")).toMatchObject({ backlog: 6, dead: 3 });
  expect(camerasIn(await ask("pending"))).toBe(3);
  expect(camerasIn(await ask("dead"))).toBe(3);
  expect((await ask("reclaim", "--min-idle", "0")).reclaimed).toBeGreaterThanOrEqual(3);
  expect(await ask("dead", "retry")).toMatchObject({ outcome: "ok" });
  for (const camera of cameras) {
    rmSync(join(camera.store, "cam/trip"));
    expect(await camera.json("sync")).toMatchObject({ outcome: "ok", uploaded: 3 });
  }
  const status = await ask("status");
  expect(status).toMatchObject({ backlog: 0, dead: 0 });
  expect(status.cameras).toHaveLength(3);
});
