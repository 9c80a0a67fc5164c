// A WebDAV store behind a link that is narrow, fades and breaks.
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, it, onTestFinished } from "vitest";
import { LOOPBACK } from "../../support/daemon.ts";
import { startRedis } from "../../support/redis-servers.ts";
import { type Link, startRelay } from "../../support/relay.ts";
import { startNginx } from "../../support/store-servers.ts";
import { newServerGroup } from "../../support/test-servers.ts";
import { GROUP, jpeg, QUEUE, Rig } from "../rig.ts";

const HOUR = 3600;

async function behindLink(link: Link, ...redisSettings: string[]) {
  const servers = newServerGroup();
  const nginx = await startNginx(servers);
  const relay = await startRelay(nginx.port, link);
  onTestFinished(relay.stop);
  const rig = await Rig.withRedis(...redisSettings);
  Object.assign(rig.env, nginx.env("photos", relay.port));
  return { rig, relay, servers };
}

it.each([50, Number.POSITIVE_INFINITY])(
  "sends one photo at a time on a narrow link with %d ms of buffer",
  async (queueMs) => {
    const { rig, relay } = await behindLink({ bitsPerSecond: 4e6, queueMs });
    rig.photos(6, 2_500_000);
    const worker = await rig.work();
    await expect.poll(() => worker.logged("uploaded").length).toBeGreaterThan(0);
    expect(relay.totals.up).toBeLessThan(5_100_000);
  },
);

it("starts the next run with what this one learnt", async () => {
  const { rig, relay } = await behindLink({ bitsPerSecond: 200e3, queueMs: Number.POSITIVE_INFINITY });
  rig.photo("first.jpg", jpeg(130_000));
  expect(await rig.json("sync")).toMatchObject({ uploaded: 1 });
  const before = relay.totals.up;
  rig.photos(8, 130_000);
  const worker = await rig.work();
  await expect.poll(() => worker.logged("uploaded").length).toBeGreaterThan(0);
  expect(relay.totals.up - before).toBeLessThan(3 * 130_000);
});

it("sends photos before the videos that were queued ahead of them", async () => {
  const { rig } = await behindLink({ bitsPerSecond: 8e6 });
  for (const n of [1, 2, 3]) rig.photo(`video${n}.jpg`, jpeg(10e6), 2 * HOUR);
  await rig.optocam("enqueue", rig.folder);
  const photos = rig.photos(5, 300_000, HOUR);
  await rig.optocam("enqueue", rig.folder);
  const worker = await rig.work();
  await expect.poll(() => worker.logged("uploaded").length).toBe(photos.length);
  expect(worker.logged("uploaded").map(({ bytes }) => bytes < 1e6)).toEqual(photos.map(() => true));
});

it("keeps a photo that was cut off ahead of the videos", async () => {
  const { rig, relay } = await behindLink({ bitsPerSecond: 4e6 });
  for (const n of [1, 2, 3]) rig.photo(`video${n}.jpg`, jpeg(10e6), 2 * HOUR);
  rig.photo("photo.jpg", jpeg(1_500_000), HOUR);
  const first = rig.json("sync");
  await expect.poll(() => relay.totals.up).toBeGreaterThan(800_000);
  relay.goDown("drop");
  expect(await first).toMatchObject({ outcome: "unreachable", uploaded: 0 });
  relay.comeBack();
  const worker = await rig.work();
  await expect.poll(() => worker.logged("uploaded")[0]?.image_id).toMatch(/photo.jpg$/);
});

it("rides out a fade that also silences Redis, and sends nothing twice", async () => {
  const { rig, relay, servers } = await behindLink({ bitsPerSecond: 4e6 });
  const redisRelay = await startRelay((await startRedis(servers)).port);
  onTestFinished(redisRelay.stop);
  rig.env.OPTOCAM_REDIS = `redis://${LOOPBACK}:${redisRelay.port}`;
  rig.photos(1, 1_000_000);
  const sync = rig.json("sync");
  await expect.poll(() => relay.totals.up).toBeGreaterThan(300_000);
  for (const link of [relay, redisRelay]) link.goDown("fade");
  await sleep(13_000);
  for (const link of [relay, redisRelay]) link.comeBack();
  expect(await sync).toMatchObject({ outcome: "ok", uploaded: 1 });
  expect(relay.totals.up).toBeLessThan(1_100_000);
});

it("still gives up in time on a Redis that froze during a transfer", async () => {
  const { rig, relay } = await behindLink({ bitsPerSecond: 4e6 });
  rig.photos(1, 1_200_000);
  const sync = rig.json("sync");
  await expect.poll(() => relay.totals.up).toBeGreaterThan(200_000);
  rig.redis.server.child.kill("SIGSTOP");
  rig.defer(() => rig.redis.server.child.kill("SIGCONT"));
  await expect.poll(() => relay.totals.up).toBeGreaterThan(1_200_000);
  const lastProgress = performance.now();
  expect(await sync).toMatchObject({ outcome: "unreachable", message: expect.stringContaining("Redis") });
  expect(performance.now() - lastProgress).toBeLessThan(15_000);
});

it("backs off a file that keeps being cut off, says so, and uses none of its retries", async () => {
  const { rig, relay } = await behindLink({ bitsPerSecond: 8e6 });
  rig.photo("long.jpg", jpeg(12e6), HOUR);
  const cutting = setInterval(relay.cut, 2500);
  onTestFinished(() => clearInterval(cutting));
  expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 0, waiting: 1, failed: 0 });
  const [entry] = (await rig.json("pending")).entries;
  expect(entry).toMatchObject({ state: "waiting", retry_count: 0, cut_off: { count: 2, resumes: false } });
  expect(entry.reason).toMatch(/cut off 2 times, with up to [\d.]+ MB of 12 MB sent; .*SFTP.*next try in/);

  clearInterval(cutting);
  await rig.optocam("reclaim", "--min-idle", "0");
  rig.photo("later.jpg", jpeg(1_500_000), HOUR);
  await rig.optocam("enqueue", rig.folder);
  const worker = await rig.work();
  await expect.poll(() => worker.logged("uploaded")[0]?.image_id).toMatch(/later.jpg$/);
});

it("claims nothing while the store is silent, and ends within 15 s", async () => {
  const { rig, relay } = await behindLink({});
  rig.photos(50);
  relay.freeze();
  const began = performance.now();
  expect(await rig.json("sync")).toMatchObject({ outcome: "unreachable", waiting: 50 });
  expect(performance.now() - began).toBeLessThan(15_000);
  expect((await rig.db.xpending(QUEUE, GROUP))[0]).toBe(0);
});

it("work writes nothing while it waits for the link, and goes on as soon as that is back", async () => {
  const { rig, relay } = await behindLink({});
  const aof = rig.path("appendonlydir/appendonly.aof.1.incr.aof");
  await rig.db.config("SET", "appendonly", "yes");
  relay.goDown("drop");
  rig.photos(20);
  const worker = await rig.work();
  await expect.poll(() => worker.logged("started").length).toBe(2);
  const heartbeat = async () => (await rig.db.hvals(`{${QUEUE}}:workers`)).join();
  await expect.poll(heartbeat).not.toBe("");
  const [before, firstBeat] = [readFileSync(aof, "latin1"), await heartbeat()];
  await expect.poll(heartbeat).not.toBe(firstBeat);
  expect(readFileSync(aof, "latin1")).toBe(before);
  expect(before).toContain("XADD");
  relay.comeBack();
  await expect.poll(() => worker.logged("uploaded").length, { timeout: 5000 }).toBe(20);
});
