import { expect, it } from "vitest";
import { claim } from "../../../src/optocam/queue/claim.ts";
import { registerCamera } from "../../../src/optocam/queue/fleet.ts";
import { connect } from "../../../src/optocam/queue/redis/connection.ts";
import { RunTotals, type WorkerSettings } from "../../../src/optocam/worker/jobs/job.ts";
import { ClaimedEntries } from "../../../src/optocam/worker/jobs/job-table.ts";
import { GROUP, QUEUE, Rig } from "../rig.ts";

it("renews an entry that has only just reached it, which may have been seconds on the way", async () => {
  const rig = await Rig.withRedis();
  const redis = await connect(rig.redis.socket);
  rig.defer(() => redis.close());
  const camera = { id: "0123456789abcdef", name: "cam" };
  const queue = await registerCamera({ redis, stream: QUEUE, group: GROUP }, camera);
  const id = await rig.xadd("a", rig.photo("a.jpg"));
  const appetite = { consumer: "w", lane: undefined, count: 1, bytes: 1 };
  const { entries, now } = await claim(queue, {
    ...appetite,
    maxFresh: 0,
    newerThan: 0,
    isTakingOver: false,
  });
  await rig.db.call("XCLAIM", [QUEUE, GROUP, "w", 0, id, "IDLE", 60_000, "JUSTID"]);
  const holdings = new ClaimedEntries(queue, "w", { camera } as WorkerSettings, new RunTotals(), () => {});
  holdings.add(entries[0]!, now);
  await holdings.keepFresh(new Set());
  expect(await rig.db.xpending(QUEUE, GROUP, "IDLE", 60_000, "-", "+", 1)).toEqual([]);
});
