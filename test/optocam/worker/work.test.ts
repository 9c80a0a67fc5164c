import { appendFileSync, mkdirSync, renameSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { jpeg, QUEUE, Rig } from "../rig.ts";

const DAY = 86_400;

describe("work", () => {
  it("stores each photo when it is finished, without a rescan, and stops cleanly", async () => {
    const rig = await Rig.withRedis();
    const worker = await rig.work("--rescan", "1h", "--settle", "1h");
    const whole = jpeg();
    const growing = rig.photo("growing.jpg", whole.subarray(0, 500));
    rig.photo("a.jpg");
    await expect.poll(() => rig.storedNames()).toEqual(["a.jpg"]);
    appendFileSync(growing, whole.subarray(500));
    rig.photo("new folder/b.jpg");
    await expect.poll(() => worker.logged("uploaded")).toHaveLength(3);
    rig.photo("new folder/c.jpg");
    await expect.poll(() => worker.logged("uploaded")).toHaveLength(4);
    expect(worker.logged("uploaded")[0]).toMatchObject({
      image_id: expect.stringMatching(/\/a\.jpg$/),
      consumer: expect.stringMatching(/^worker-01-/),
      retry_count: 0,
    });
    worker.child.kill("SIGTERM");
    expect((await worker.finished).code).toBe(0);
    await rig.expectAllStored();
    expect(await rig.json("status")).toMatchObject({ workers: 0 });
  });

  it("hands back its entries and locks when it is stopped in the middle", async () => {
    const rig = await Rig.withRedis();
    rig.photos(5, 500_000);
    const worker = await rig.work("--bwlimit", "20k");
    await expect.poll(() => rig.temporaries().length).toBeGreaterThan(0);
    worker.child.kill("SIGTERM");
    expect((await worker.finished).code).toBe(0);
    expect(await rig.db.keys("lock:*")).toEqual([]);
    expect((await rig.json("pending")).entries[0]).toMatchObject({
      reason: "its worker stopped",
      retry_count: 0,
    });
    await rig.json("sync");
    await rig.expectAllStored();
  });

  it("rides out the loss of Redis and of the store", async () => {
    const rig = await Rig.withRedis();
    const worker = await rig.work("--max-retries", "1");
    await rig.redis.kill();
    rig.photo("a.jpg");
    await expect.poll(() => worker.logged("outage").length).toBeGreaterThan(0);
    await rig.redis.start();
    await expect.poll(() => worker.logged("uploaded")).toHaveLength(1);
    renameSync(rig.store, rig.path("away"));
    mkdirSync(rig.store);
    rig.photo("b.jpg");
    await expect.poll(() => worker.logged("outage").at(-1).reason).toMatch(/no store marker/);
    expect((await rig.json("status")).warnings[0].message).toMatch(/no store marker/);
    renameSync(rig.path("away"), rig.store);
    await expect.poll(() => worker.logged("uploaded")).toHaveLength(2);
    await rig.expectAllStored();
    expect((await rig.optocam("metrics")).stdout).toMatch(/optocam_errors_total\{.*cause="redis"\} [1-9]/);
  });

  it("shares a folder with other workers, sending nothing twice", async () => {
    const rig = await Rig.withRedis();
    const workers = await Promise.all([1, 2, 3].map(() => rig.work("--bwlimit", "500k")));
    expect(await rig.json("status")).toMatchObject({ workers: 3 });
    rig.photos(90, 20_000);
    await expect.poll(() => workers.flatMap((worker) => worker.logged("uploaded"))).toHaveLength(90);
    expect(workers.flatMap((worker) => worker.logged("already_stored"))).toEqual([]);
    expect(workers.filter((worker) => worker.logged("uploaded").length > 0).length).toBeGreaterThan(1);
    expect(await rig.db.xlen(QUEUE)).toBe(0);
  });

  it.each([
    ["old", DAY],
    ["recent", 5],
  ])("sends a new photo ahead of a backlog of %s ones", async (_, age) => {
    const rig = await Rig.withRedis();
    rig.photos(300, 20_000, age);
    const worker = await rig.work("--bwlimit", "200k");
    await expect.poll(() => worker.logged("uploaded").length).toBeGreaterThan(0);
    rig.photo("new.jpg");
    await expect.poll(() => rig.storedNames()).toContain("new.jpg");
    expect(rig.storedNames().length).toBeLessThan(100);
  });

  it("keeps to its lane", async () => {
    const rig = await Rig.withRedis();
    rig.photo("old-1.jpg", jpeg(), DAY);
    await rig.json("enqueue", rig.folder);
    rig.photo("new-1.jpg");
    expect(await rig.json("sync", "--lane", "fast")).toMatchObject({ uploaded: 1, waiting: 1 });
    expect(rig.storedNames()).toEqual(["new-1.jpg"]);
    await rig.json("enqueue", rig.photo("new-2.jpg"));
    rig.photo("old-2.jpg", jpeg(), DAY);
    expect(await rig.json("sync", "--lane", "slow")).toMatchObject({ uploaded: 2, waiting: 1 });
    expect(rig.storedNames()).not.toContain("new-2.jpg");
    await rig.json("sync");
    await rig.expectAllStored();
  });

  it("serves metrics, and says when Redis is down", async () => {
    const rig = await Rig.withRedis();
    rig.photos(2);
    const worker = await rig.work("--metrics", "127.0.0.1:0");
    const scrape = async () =>
      (await fetch(`http://127.0.0.1:${worker.logged("serving_metrics")[0].port}/metrics`)).text();
    await expect.poll(scrape).toMatch(/^optocam_uploads_total\{camera="cam".*\} 2$/m);
    await rig.redis.kill();
    expect(await scrape()).toMatch(/optocam_redis_up 0\n$/);
  });
});
