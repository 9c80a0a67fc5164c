import {
  appendFileSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { contents, GROUP, QUEUE, Rig } from "../rig.ts";

describe("after a fault", () => {
  it.each(["queued", "claimed", "locked", "stored", "acknowledged"])(
    "the next sync finishes the work of one that was killed at '%s'",
    async (event) => {
      const rig = await Rig.withRedis();
      rig.photos(60, 50_000);
      const killed = rig.start(["optocam", "sync", "--trace", "--bwlimit", "2M"]);
      killed.child.stderr!.on(
        "data",
        () => killed.stderr().includes(`event=${event}`) && killed.child.kill("SIGKILL"),
      );
      expect((await killed.finished).code).toBeNull();
      expect(await rig.json("sync")).toMatchObject({ outcome: "ok", waiting: 0 });
      await rig.expectAllStored();
      expect(await rig.db.xinfo("CONSUMERS", QUEUE, GROUP)).toEqual([]);
    },
  );

  it("a wiped Redis costs no photo and makes no duplicate, even in the middle of a sync", async () => {
    const rig = await Rig.withRedis();
    rig.photos(40, 20_000);
    const sync = rig.start(["optocam", "sync", "--bwlimit", "1M", "--json"]);
    await expect.poll(() => rig.storedNames().length).toBeGreaterThan(2);
    await rig.db.flushall();
    await rig.db.script("FLUSH");
    expect((await sync.finished).json).toMatchObject({ outcome: "ok", waiting: 0 });
    await rig.expectAllStored();
    await rig.db.flushall();
    expect(await rig.json("sync")).toMatchObject({ uploaded: 0, already_stored: 40 });
    await rig.expectAllStored();
  });

  it("a disk unmounted in the middle of a sync gets nothing written to its mount point", async () => {
    const rig = await Rig.withRedis();
    rig.photos(40, 20_000);
    const sync = rig.start(["optocam", "sync", "--bwlimit", "400k", "--json"]);
    await expect.poll(() => rig.storedNames().length).toBeGreaterThan(2);
    renameSync(rig.store, rig.path("away"));
    mkdirSync(rig.store);
    expect((await sync.finished).json).toMatchObject({ outcome: "unreachable", failed: 0 });
    expect(readdirSync(rig.store)).toEqual([]);
    const { entries } = await rig.json("pending");
    expect(new Set(entries.map((entry: any) => entry.retry_count))).toEqual(new Set([0]));
    renameSync(rig.path("away"), rig.store);
    await rig.json("sync");
    await rig.expectAllStored();
  });

  it("a worker frozen until its work was taken over cannot make an older version current", async () => {
    const rig = await Rig.withRedis();
    rig.photos(1, 100_000);
    const frozen = await rig.work("--bwlimit", "100k", "--rescan", "1h");
    await expect.poll(() => rig.temporaries()).toHaveLength(1);
    frozen.child.kill("SIGSTOP");
    await rig.db.del(await rig.db.keys("lock:*"));
    rig.photos(1);
    expect(await rig.json("sync", "--min-idle", "0")).toMatchObject({ uploaded: 1, waiting: 0 });
    frozen.child.kill("SIGCONT");
    await expect.poll(() => frozen.logged("uploaded")).toHaveLength(1);
    expect(rig.storedNames()).toHaveLength(2);
    expect((await rig.json("ls")).images).toMatchObject([
      { version: 2, sha256: contents(rig.folder)["Optocamzero_1.jpg"] },
      { version: 1, current: false },
    ]);
    expect(await rig.json("prune", "--keep", "0", "--same-disk")).toMatchObject({ deletable: 1 });
  });

  it("a clock that is set back holds up no entry that was deferred", async () => {
    const rig = await Rig.withRedis();
    const id = await rig.xadd("a", rig.photo("a.jpg"));
    await rig.db.set("lock:a", "theirs");
    expect(await rig.json("sync")).toMatchObject({ waiting: 1 });
    await rig.db.del("lock:a");
    const entries = `{${QUEUE}}:entries`;
    const later = (time: string) => String(Number(time) + 20 * 60_000);
    await rig.db.hset(entries, id, (await rig.db.hget(entries, id))!.replace(/\d{13}/g, later));
    expect((await rig.json("pending")).entries).toMatchObject([{ mend: "optocam sync" }]);
    expect(await rig.json("sync")).toMatchObject({ uploaded: 1, waiting: 0 });
  });

  it("a slow transfer keeps its entry and its lock", async () => {
    const rig = await Rig.withRedis();
    rig.photos(1, 1e6);
    await rig.work("--bwlimit", "10k");
    await expect.poll(() => rig.db.keys("lock:*")).toHaveLength(1);
    const [lock] = await rig.db.keys("lock:*");
    const [[id, consumer]] = (await rig.db.xpending(QUEUE, GROUP, "-", "+", 1)) as any;
    await rig.db.pexpire(lock!, 15_000);
    await rig.db.xclaim(QUEUE, GROUP, consumer, 0, id, "IDLE", 60_000, "JUSTID");
    await expect.poll(() => rig.db.pttl(lock!)).toBeGreaterThan(15_000);
    expect(await rig.json("sync")).toMatchObject({ uploaded: 0, waiting: 1 });
    expect((await rig.json("pending")).entries).toMatchObject([{ consumer, state: "working" }]);
  });
});

describe("an outage", () => {
  it("is one clear message, which --quiet keeps back until work has waited", async () => {
    const rig = await Rig.withRedis();
    rig.photos(1);
    for (const fault of [
      ["--redis", rig.path("none.sock")],
      ["--to", rig.path("none")],
    ]) {
      const { code, stderr } = await rig.optocam("sync", ...fault);
      expect(code).toBe(2);
      expect(stderr).toMatch(/^optocam: unreachable: .*none.*\n {2}\S.*\n$/);
      expect(await rig.optocam("sync", "--quiet", ...fault)).toMatchObject({ code: 2, stderr: "" });
      expect((await rig.optocam("sync", "--quiet", "--warn-after", "1ms", ...fault)).stderr).toBe(stderr);
    }
  });

  it("with nothing to send stays quiet", async () => {
    const rig = await Rig.withRedis();
    expect(await rig.optocam("sync", "--quiet", "--warn-after", "1ms", "--to", "none")).toMatchObject({
      code: 2,
      stderr: "",
    });
  });

  it("of a frozen Redis ends the sync", async () => {
    const rig = await Rig.withRedis();
    rig.photos(40, 20_000);
    const sync = rig.start(["optocam", "sync", "--bwlimit", "400k", "--json"]);
    await expect.poll(() => rig.storedNames().length).toBeGreaterThan(2);
    rig.redis.server.child.kill("SIGSTOP");
    const frozenAt = Date.now();
    const [during, after] = await Promise.all([sync.finished, rig.optocam("pending")]);
    expect([during.code, after.code]).toEqual([2, 2]);
    expect(Date.now() - frozenAt).toBeLessThan(15_000);
  });

  it("of a Redis out of memory names the setting", async () => {
    const rig = await Rig.withRedis("--maxmemory", "1");
    rig.photos(1);
    expect(await rig.json("sync")).toMatchObject({
      outcome: "unreachable",
      hint: expect.stringContaining("maxmemory"),
    });
  });
});

describe("the private Redis", () => {
  async function cutPower(rig: Rig) {
    process.kill((await rig.json("redis", "status")).pid, "SIGKILL");
    await expect.poll(async () => (await rig.json("redis", "status")).running).toBe(false);
  }
  function appendOnlyFile(rig: Rig) {
    const folder = rig.path(".local/state/optocam/redis");
    return join(folder, Object.keys(contents(folder)).find((name) => name.endsWith(".aof"))!);
  }

  it("is made only by commands that queue work, once, however many race", async () => {
    const rig = new Rig();
    const paths = rig.photos(4);
    for (const command of ["pending", "status"]) expect((await rig.optocam(command)).code).toBe(2);
    const results = await Promise.all(paths.map((path) => rig.json("enqueue", path)));
    expect(results.map(({ queued }) => queued)).toEqual([1, 1, 1, 1]);
    expect(await rig.json("redis", "stop")).toMatchObject({ stopped: true });
    expect(await rig.json("status")).toMatchObject({ backlog: 4, cameras: [{ name: "cam" }], warnings: [] });
  });

  it("comes back after a power cut, with its data cut back or set aside", async () => {
    const rig = new Rig();
    rig.photos(3);
    await rig.json("enqueue", rig.folder);
    await cutPower(rig);
    appendFileSync(appendOnlyFile(rig), Buffer.alloc(4096));
    expect(await rig.json("pending")).toMatchObject({ outcome: "ok", backlog: 3 });
    await rig.json("sync");
    await cutPower(rig);
    const folder = rig.path(".local/state/optocam/redis");
    for (const name of Object.keys(contents(folder))) writeFileSync(join(folder, name), "garbage");
    expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 0, already_stored: 3 });
    expect(rig.stored()).toEqual(contents(rig.folder));
  });

  it("works from a state folder too long for a socket, and after its socket is deleted", async () => {
    const rig = new Rig();
    rig.env.XDG_STATE_HOME = rig.path(`é "${"long ".repeat(25)}`);
    rig.photos(1);
    const { uploaded, redis } = await rig.json("sync");
    rig.defer(() => rig.optocam("redis", "stop").then(() => rmSync(join(redis, ".."), { recursive: true })));
    expect(uploaded).toBe(1);
    rmSync(redis);
    expect(await rig.json("sync")).toMatchObject({ outcome: "ok", queued: 0 });
  });
});

describe("a card cloned into another board", () => {
  it("becomes another camera", async () => {
    const rig = await Rig.withRedis();
    await rig.json("sync");
    const path = rig.path(".local/state/optocam/camera.json");
    writeFileSync(
      path,
      JSON.stringify({ ...JSON.parse(readFileSync(path, "utf8")), serial: "another board" }),
    );
    await rig.json("sync");
    expect((await rig.json("status")).cameras).toHaveLength(2);
  });
});
