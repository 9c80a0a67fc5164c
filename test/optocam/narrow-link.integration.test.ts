// A fast store, and a Redis behind a poor link.
import { expect, it, onTestFinished } from "vitest";
import { LOOPBACK, Yard } from "../support/daemon.ts";
import { startRedis } from "../support/redis-servers.ts";
import { startRelay } from "../support/relay.ts";
import { contents, GROUP, QUEUE, Rig } from "./rig.ts";

it("renews its entries while a large scan shares a narrow link", async () => {
  const yard = new Yard();
  onTestFinished(() => yard.stop());
  const redis = await startRedis(yard);
  const relay = await startRelay(redis.port, { roundTripMs: 100, bitsPerSecond: 512e3 });
  onTestFinished(relay.stop);
  const rig = new Rig();
  rig.env.OPTOCAM_REDIS = `redis://${LOOPBACK}:${relay.port}`;
  rig.photos(1500, 1000, 3600);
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
