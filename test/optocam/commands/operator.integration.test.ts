import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { describe, expect, it } from "vitest";
import { serveHttp } from "../../support/test-servers.ts";
import { GROUP, jpeg, QUEUE, Rig } from "../rig.ts";

const idsOf = ({ entries }: any) => entries.map((entry: any) => entry.entry_id);

/** A photo that the store refuses, because a file lies where its folder would go. */
function refusedPhoto(rig: Rig) {
  rig.photo("trip/a.jpg");
  return rig.write("store/cam/trip", "in the way");
}

describe("pending and reclaim", () => {
  it("filter, do a dry run, keep the retry count, and remove only consumers that own nothing", async () => {
    const rig = await Rig.withRedis();
    rig.photos(4);
    await rig.json("enqueue", rig.folder);
    const old = await rig.abandon("worker-02", 2, 600_000);
    const recent = await rig.abandon("worker-03", 1, 0);
    expect(await rig.json("pending")).toMatchObject({ backlog: 4, unclaimed: 1, entries: { length: 3 } });
    expect(idsOf(await rig.json("pending", "--consumer", "worker-03"))).toEqual(recent);
    expect(idsOf(await rig.json("pending", "--min-idle", "5m"))).toEqual(old);
    expect(await rig.json("reclaim", "--min-idle", "5m", "--dry-run")).toMatchObject({ reclaimed: 2 });
    expect((await rig.db.xpending(QUEUE, GROUP))[0]).toBe(3);
    expect(await rig.json("reclaim", "no-such")).toMatchObject({ outcome: "invalid" });
    expect(await rig.json("reclaim", "--consumer", "worker-02", "--min-idle", "0")).toMatchObject({
      reclaimed: 2,
      consumers_removed: 1,
    });
    expect(await rig.json("pending")).toMatchObject({ backlog: 4, entries: [{ consumer: "worker-03" }] });
    expect(await rig.json("reclaim", recent[0]!)).toMatchObject({ reclaimed: 1 });
    expect(await rig.json("sync")).toMatchObject({ queued: 0, uploaded: 4 });
    await rig.expectAllStored();
  });

  it("do not claim to put back an entry that was deleted from the stream", async () => {
    const rig = await Rig.withRedis();
    rig.photos(2);
    await rig.json("enqueue", rig.folder);
    const [deleted, whole] = await rig.abandon("other", 2);
    await rig.db.xdel(QUEUE, deleted!);
    expect((await rig.optocam("reclaim", "--dry-run")).stdout).toMatch(/Would put 1 entry.*\nWould clear 1 /);
    expect(await rig.json("reclaim")).toMatchObject({
      reclaimed: 1,
      cleared: 1,
      entries: [{ entry_id: whole }],
    });
    expect(await rig.json("sync")).toMatchObject({ queued: 1, uploaded: 2 });
  });

  it("name and break a lock that never expires", async () => {
    const rig = await Rig.withRedis();
    await rig.xadd("img", rig.photo("a.jpg"));
    await rig.abandon("other", 1);
    await rig.db.set("lock:img", "for ever");
    const [{ mend }] = (await rig.json("pending")).entries;
    await rig.json(...mend.split(" ").slice(1));
    expect(await rig.json("sync")).toMatchObject({ uploaded: 1 });
  });

  it("go through a list of many pages", async () => {
    const rig = await Rig.withRedis();
    await rig.db.eval(
      "for i = 1, 2600 do redis.call('XADD', KEYS[1], '*', 'image_id', i, 'path', i, 'timestamp', 1) end",
      1,
      QUEUE,
    );
    const ids = await rig.abandon("other", 2500);
    expect(idsOf(await rig.json("pending"))).toEqual(ids);
    expect((await rig.optocam("pending")).stdout.match(/ other /g)).toHaveLength(2500);
    expect(await rig.json("reclaim")).toMatchObject({ reclaimed: 2500 });
    expect(await rig.json("pending")).toMatchObject({ backlog: 2600, entries: [] });
  });
});

describe("a photo that keeps failing", () => {
  it("backs off, becomes a dead letter at the fifth failure, is posted, and waits for an operator", async () => {
    const rig = await Rig.withRedis();
    const posted: any[] = [];
    const origin = await serveHttp(async (request, response) => {
      response.writeHead(posted.push(await json(request)) === 1 ? 500 : 204).end();
    });
    rig.env.OPTOCAM_NOTIFY = `${origin}/secret-path`;
    const obstacle = refusedPhoto(rig);
    rig.photo("good.jpg");

    expect(await rig.json("sync", "--retry-delay", "1h")).toMatchObject({
      outcome: "failed",
      uploaded: 1,
      failed: 1,
      waiting: 0,
    });
    expect(await rig.json("sync")).toMatchObject({ outcome: "ok", failed: 0, waiting: 1 });
    expect((await rig.json("pending")).entries).toMatchObject([
      { retry_count: 1, state: "failing", reason: expect.stringMatching(/ENOTDIR.*next try/) },
    ]);
    await rig.json("reclaim", "trip/a.jpg");
    for (let n = 2; n < 5; n++)
      expect(await rig.json("sync", "--retry-delay", "0")).toMatchObject({ failed: 1, dead: 0 });
    const last = await rig.optocam("sync", "--json");
    expect(last.json).toMatchObject({ dead: 1 });
    expect(last.stderr).not.toContain("secret-path");

    expect(await rig.json("sync")).toMatchObject({ outcome: "ok", queued: 0 });
    expect(posted).toMatchObject([
      { event: "dead_letter", retry_count: 5 },
      { reason: expect.stringContaining("ENOTDIR") },
    ]);
    expect((await rig.optocam("status", "--check", "--quiet")).code).toBe(3);
    rmSync(obstacle);
    expect(await rig.json("dead", "retry", "trip/a.jpg")).toMatchObject({ retried: 1 });
    expect(await rig.json("sync")).toMatchObject({ uploaded: 1, dead_letters: 0 });
    expect(await rig.optocam("status", "--check", "--quiet")).toMatchObject({ code: 0, stdout: "" });
    const events = (await rig.json("trace", "trip/a.jpg")).events.map(({ event }: any) => event).join(" ");
    expect(events).toBe(
      `queued claimed locked failed reclaimed queued ${"claimed locked failed ".repeat(3)}claimed locked dead retried queued claimed locked stored acknowledged`,
    );
  });

  it("once dropped is queued again only when its file changes", async () => {
    const rig = await Rig.withRedis();
    const obstacle = refusedPhoto(rig);
    await rig.json("sync", "--max-retries", "1");
    expect(await rig.json("dead", "drop", "trip/a.jpg", "typo.jpg")).toMatchObject({ outcome: "invalid" });
    expect(await rig.json("dead", "drop", "trip/a.jpg")).toMatchObject({ dropped: 1 });
    rmSync(obstacle);
    expect(await rig.json("sync")).toMatchObject({ queued: 0, dead_letters: 0 });
    rig.photo("trip/a.jpg");
    expect(await rig.json("sync")).toMatchObject({ uploaded: 1 });
  });
});

describe("status", () => {
  it("shows a laptop every camera, lets it reclaim entries and forget a camera, and leaves no trace on it", async () => {
    const first = await Rig.withRedis("--maxmemory-policy", "allkeys-lru");
    const [second, laptop] = [first.neighbour(), first.neighbour()];
    second.env.OPTOCAM_CAMERA = "garden";
    delete laptop.env.OPTOCAM_TO;
    first.photos(2, 1000);
    second.photos(3, 1000);
    await first.json("sync");
    await second.json("enqueue", second.folder);
    const status = await laptop.json("status");
    expect(status).toMatchObject({
      backlog: 3,
      backlog_bytes: 3042,
      cameras: [
        { name: "cam", backlog: 0 },
        { name: "garden", backlog: 3, last_success: null },
      ],
    });
    const { stdout } = await laptop.optocam("status");
    for (const part of [/█.* 2 photos/, /garden-\w+ +3 /, /append-only/, /allkeys-lru/])
      expect(stdout).toMatch(part);
    expect((await laptop.optocam("status", "--check", "--warn-after", "1ms")).code).toBe(3);

    const { id } = status.cameras[1];
    await first.db.xreadgroup("GROUP", GROUP, "lost", "STREAMS", `${QUEUE}:${id}`, ">");
    expect(await laptop.json("pending", "--camera", "cam")).toMatchObject({ entries: [] });
    expect(await laptop.json("reclaim", "--min-idle", "0")).toMatchObject({ reclaimed: 3 });
    expect(await laptop.json("camera", "forget", "garden")).toMatchObject({ outcome: "invalid" });
    await second.json("sync", "--cache-ttl", "1h");
    expect(await laptop.json("camera", "forget", "garden")).toMatchObject({ outcome: "ok" });
    expect(await first.db.keys(`*${id}*`)).toEqual([]);
    expect(existsSync(laptop.path(".local"))).toBe(false);
  });

  it("refreshes with --watch until it is stopped", async () => {
    const rig = await Rig.withRedis();
    const watch = rig.start(["optocam", "status", "--watch", "--every", "50ms", "--json"]);
    await expect.poll(watch.stdout).toContain('"backlog":0');
    await rig.xadd("a", "a.jpg");
    await expect.poll(watch.stdout).toContain('"backlog":1');
    watch.child.kill("SIGINT");
    expect((await watch.finished).code).toBe(0);
  });
});

describe("metrics", () => {
  it("count on from one sync to the next, and do not go stale in a textfile", async () => {
    const rig = await Rig.withRedis();
    rig.env.OPTOCAM_CAMERA = 'a"b';
    for (const name of ["a.jpg", "b.jpg"]) {
      rig.photo(name);
      await rig.json("sync");
    }
    await rig.json("enqueue", rig.photo("c.jpg"));
    await rig.optocam("metrics", "--textfile", "optocam.prom");
    const text = () => readFileSync(rig.path("optocam.prom"), "utf8");
    const samples = {
      uploads_total: 2,
      queue_length: 1,
      processing_seconds_count: 2,
      end_to_end_latency_seconds_count: 2,
    };
    for (const [name, value] of Object.entries(samples)) {
      expect(text()).toMatch(
        new RegExp(`^optocam_${name}\\{camera="a\\\\"b",camera_id="\\w+"\\} ${value}$`, "m"),
      );
    }
    await rig.redis.kill();
    expect((await rig.optocam("metrics", "--textfile", "optocam.prom")).code).toBe(2);
    expect(text()).toMatch(/optocam_redis_up 0\n$/);
  });
});

describe("the cache", () => {
  const cached = (rig: Rig) => rig.db.keys(`{${QUEUE}}:cache:*`);

  it("serves a photo, is refilled from the store after expiry, and from the camera on request", async () => {
    const rig = await Rig.withRedis();
    const laptop = rig.neighbour();
    delete laptop.env.OPTOCAM_TO;
    const photo = jpeg(600_000);
    rig.photo("a.jpg", photo);
    await rig.json("sync", "--cache-ttl", "1h");
    const expire = async () => rig.db.del(await cached(rig));
    expect(await laptop.json("get", "cam/a.jpg")).toMatchObject({ source: "cache", version: 1 });
    expect(readFileSync(laptop.path("a.jpg")).equals(photo)).toBe(true);
    await expire();
    expect(await laptop.json("get", "a.jpg")).toMatchObject({
      outcome: "invalid",
      hint: expect.stringContaining(rig.store),
    });
    expect(await laptop.json("get", "a.jpg", "--to", rig.store)).toMatchObject({ source: "store" });
    expect(await laptop.json("get", "a.jpg")).toMatchObject({ source: "cache" });
    await expire();
    await laptop.json("refresh", "a.jpg");
    await rig.json("sync");
    await laptop.run(["sh", "-c", "optocam get a.jpg | cat > piped.jpg"]);
    expect(readFileSync(laptop.path("piped.jpg")).equals(photo)).toBe(true);
  });

  it("never serves an older version, a corrupt copy, or over another file", async () => {
    const rig = await Rig.withRedis();
    rig.photo("a.jpg");
    await rig.json("sync", "--cache-ttl", "1h");
    rig.photo("a.jpg");
    await rig.json("sync");
    expect(await cached(rig)).toEqual([]);
    const { path, ...got } = await rig.json("get", "a.jpg");
    expect(got).toMatchObject({ source: "store", version: 2 });
    writeFileSync(path, "mine");
    expect(await rig.json("get", "a.jpg")).toMatchObject({ outcome: "invalid" });
    writeFileSync(join(rig.store, (await rig.json("ls")).images[0].key), "rotten");
    expect(await rig.optocam("get", "a.jpg")).toMatchObject({ code: 3, stdout: "" });
  });

  it("keeps within its budget, and within half of Redis's memory", async () => {
    const rig = await Rig.withRedis("--maxmemory", "10mb");
    rig.photos(30, 300_000);
    expect(await rig.json("sync", "--cache-ttl", "1h", "--cache-size", "700k")).toMatchObject({
      uploaded: 30,
    });
    expect(await cached(rig)).toHaveLength(2);
    rig.photos(30, 300_000);
    expect(await rig.json("sync", "--cache-ttl", "1h")).toMatchObject({ outcome: "ok", uploaded: 30 });
    expect((await cached(rig)).length).toBeGreaterThan(0);
    expect((await cached(rig)).length).toBeLessThan(17);
  });
});
