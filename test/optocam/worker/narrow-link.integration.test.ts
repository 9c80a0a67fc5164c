// A fast store, and a Redis behind a poor link.
import { expect, it, onTestFinished } from "vitest";
import { LOOPBACK } from "../../support/daemon.ts";
import { startRedis } from "../../support/redis-servers.ts";
import { startRelay } from "../../support/relay.ts";
import { newServerGroup } from "../../support/test-servers.ts";
import { contents, GROUP, QUEUE, Rig } from "../rig.ts";

async function behindLink(bitsPerSecond: number) {
  const serverGroup = newServerGroup();
  const redis = await startRedis(serverGroup);
  const relay = await startRelay(redis.port, { roundTripMs: 100, bitsPerSecond });
  onTestFinished(relay.stop);
  const rig = new Rig();
  rig.env.OPTOCAM_REDIS = `redis://${LOOPBACK}:${relay.port}`;
  rig.photos(1500, 1000, 3600);
  return { rig, redis };
}

it("queues no more once it is told to stop", async () => {
  const { rig, redis } = await behindLink(256e3);
  const { child, finished } = rig.start(["optocam", "sync", "--json"]);
  await expect.poll(() => redis.call("XLEN", QUEUE)).toBeGreaterThan(0);
  child.kill("SIGTERM");
  const { json } = await finished;
  expect(json.outcome).toBe("cancelled");
  expect(json.queued).toBeLessThan(400);
});

it("renews its entries while a large scan shares a narrow link", async () => {
  const { rig, redis } = await behindLink(512e3);
  const { child, finished } = rig.start(["optocam", "sync", "--json"]);
  const abandoned = new Set<string>();
  async function look() {
    const idle = await redis.call("XPENDING", QUEUE, GROUP, "IDLE", 5000, "-", "+", 10).catch(() => []);
    for (const [id] of idle) abandoned.add(id);
    return child.exitCode;
  }
  await expect.poll(look, { interval: 200, timeout: 55_000 }).not.toBeNull();
  expect((await finished).json).toMatchObject({ outcome: "ok", uploaded: 1500 });
  expect([...abandoned]).toEqual([]);
  expect(rig.stored()).toEqual(contents(rig.folder));
});
