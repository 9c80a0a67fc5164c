import { expect, it } from "vitest";
import { claim } from "../../../src/optocam/queue/claim.ts";
import { registerCamera } from "../../../src/optocam/queue/fleet.ts";
import { connect } from "../../../src/optocam/queue/redis/connection.ts";
import { JobLog } from "../../../src/optocam/worker/jobs/job-log.ts";
import { JobTable } from "../../../src/optocam/worker/jobs/job-table.ts";
import { Leases } from "../../../src/optocam/worker/jobs/leases.ts";
import { RunTotals } from "../../../src/optocam/worker/totals.ts";
import { GROUP, QUEUE, Rig } from "../rig.ts";

it("renews an entry that has only just reached it, which may have been seconds on the way", async () => {
  const rig = await Rig.withRedis();
  const redis = await connect(rig.redis.socket);
  rig.defer(() => redis.close());
  const camera = { id: "0123456789abcdef", name: "cam" };
  const queue = await registerCamera({ redis, stream: QUEUE, group: GROUP }, camera);
  const id = await rig.xadd("a", rig.photo("a.jpg"));
  const request = { consumer: "w", lane: undefined, count: 1, bytes: 1 };
  const { entries, now } = await claim(queue, {
    ...request,
    maxFresh: 0,
    newerThan: 0,
    isTakingOver: false,
  });
  await rig.db.call("XCLAIM", [QUEUE, GROUP, "w", 0, id, "IDLE", 60_000, "JUSTID"]);
  const jobs = new JobTable(
    { maxRetries: 5, retryDelayMs: 0 },
    new RunTotals(),
    new JobLog(() => {}, "w", false),
  );
  jobs.add(entries[0]!, now);
  await new Leases(queue, "w", camera, jobs).renew();
  expect(await rig.db.xpending(QUEUE, GROUP, "IDLE", 60_000, "-", "+", 1)).toEqual([]);
});
