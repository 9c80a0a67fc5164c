import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { describe, expect, it } from "vitest";
import { contents, GROUP, jpeg, QUEUE, Rig, sha256 } from "../rig.ts";

describe("another program", () => {
  it("can add an entry with a plain XADD, and the photo waits while it holds the lock", async () => {
    const rig = await Rig.withRedis();
    await rig.xadd("img-1", rig.photo("a.jpg"));
    await rig.db.set("lock:img-1", "theirs", "EX", 30, "NX");
    expect(await rig.json("sync")).toMatchObject({ outcome: "ok", queued: 0, uploaded: 0, waiting: 1 });
    expect(await rig.db.get("lock:img-1")).toBe("theirs");
    expect((await rig.json("pending")).entries).toMatchObject([
      { image_id: "img-1", retry_count: 0, reason: expect.stringContaining("lock:img-1") },
    ]);
    await rig.db.del("lock:img-1");
    expect(await rig.json("sync")).toMatchObject({ uploaded: 1, waiting: 0 });
    await rig.expectAllStored();
    expect(await rig.json("sync")).toMatchObject({ queued: 0 });
  });

  it("cannot make an older version current, though it is stored", async () => {
    const rig = await Rig.withRedis();
    const newer = rig.photo("newer.jpg");
    await rig.xadd("img", newer, "version", "7");
    await rig.xadd("img", rig.photo("older.jpg"), "version", "6");
    expect(await rig.json("sync")).toMatchObject({ uploaded: 2, waiting: 0 });
    expect((await rig.json("ls")).images).toMatchObject([
      { image_id: "img", version: 7, sha256: sha256(readFileSync(newer)) },
      { image_id: "img", version: 6, key: "cam/older.jpg", current: false },
    ]);
    await rig.xadd("img", rig.photo("newest.jpg"));
    await rig.json("sync");
    expect((await rig.json("ls")).images).toMatchObject([
      { version: 8, key: "cam/newest.jpg" },
      { current: false },
      { current: false },
    ]);
  });

  it("gets a dead letter with a reason for each bad entry, and holds nothing up", async () => {
    const rig = await Rig.withRedis();
    const secret = rig.write("secret.jpg", jpeg());
    symlinkSync(secret, join(rig.folder, "link.jpg"));
    execFileSync("mkfifo", [join(rig.folder, "pipe.jpg")]);
    const good = rig.photo("good.jpg");
    const nameless = await rig.db.xadd(QUEUE, "*", "junk", Buffer.from([0xff, 0]));
    await rig.db.xadd(QUEUE, "*", "image_id", "pathless", "timestamp", 1);
    await rig.db.xadd(QUEUE, "*", "image_id", "timeless", "path", good);
    await rig.xadd("outside", secret);
    await rig.xadd("dots", `${rig.folder}/../secret.jpg`);
    await rig.xadd("link", join(rig.folder, "link.jpg"));
    await rig.xadd("pipe", join(rig.folder, "pipe.jpg"));
    await rig.xadd("gone", join(rig.folder, "gone.jpg"));
    await rig.xadd("long", "x".repeat(100_000));
    await rig.xadd("version", good, "version", "1e99");
    await rig.xadd("theirs", join(rig.folder, "theirs.jpg"), "camera", "0123456789abcdef");
    await rig.xadd("../../escape", rig.photo("b.jpg"));

    expect(await rig.json("sync")).toMatchObject({ outcome: "failed", dead: 11, uploaded: 2, waiting: 0 });
    const reasons = Object.fromEntries(
      (await rig.json("dead")).entries.map((entry: any) => [entry.image_id, entry.reason]),
    );
    const outside = "its path is outside the photo folder";
    expect(reasons).toEqual({
      [`entry:${nameless}`]: "malformed entry: it has no image_id",
      pathless: "malformed entry: it has no path",
      timeless: "malformed entry: it has no timestamp",
      long: "malformed entry: its path is over 4096 bytes long",
      version: "malformed entry: its version is not a whole number of up to 12 digits",
      ...{ outside, dots: outside, link: outside },
      pipe: "its path is not a regular file",
      gone: "there is no such file",
      theirs: "it was queued for another camera",
    });
    expect(Object.keys(contents(rig.store)).sort()).toEqual([".optocam-store", "cam/b.jpg", "cam/good.jpg"]);
    expect(await rig.json("sync")).toMatchObject({ outcome: "ok", dead: 0, dead_letters: 11 });
    expect(await rig.json("dead", "retry")).toMatchObject({ retried: 11 });
    expect(await rig.json("sync")).toMatchObject({ dead: 11, dead_letters: 11, waiting: 0 });
  });

  it("loses no photo by deleting or acknowledging our entries", async () => {
    const rig = await Rig.withRedis();
    rig.photos(3);
    await rig.json("enqueue", rig.folder);
    const [deleted, acknowledged] = await rig.abandon("other", 3);
    await rig.db.xdel(QUEUE, deleted!);
    await rig.db.xack(QUEUE, GROUP, acknowledged!);
    expect(await rig.json("pending")).toMatchObject({
      backlog: 1,
      entries: [{ reason: expect.stringContaining("deleted") }, { state: "stuck" }],
    });
    const { json, stderr } = await rig.optocam("sync", "--json");
    expect(json).toMatchObject({ uploaded: 3, waiting: 0 });
    expect(stderr).toContain(`entry ${deleted}: cleared`);
    await rig.expectAllStored();
  });

  it("can share the group as a worker, and what it leaves stuck is shown and mended", async () => {
    const rig = await Rig.withRedis();
    const theirs = rig.path("theirs");
    mkdirSync(theirs);
    for (const path of rig.photos(40, 10_000)) await rig.xadd(basename(path), path);
    const [stuck] = await rig.abandon("plain", 1);
    const worker = await rig.work("--bwlimit", "100k", "--min-idle", "1h", "--rescan", "1h");
    for (;;) {
      const reply: any = await rig.db.xreadgroup("GROUP", GROUP, "plain", "COUNT", 1, "STREAMS", QUEUE, ">");
      if (!reply) break;
      const [id, [, imageId, , path]] = reply[0][1][0];
      if (!(await rig.db.set(`lock:${imageId}`, "plain", "EX", 30, "NX"))) continue;
      copyFileSync(path, join(theirs, imageId));
      await rig.db.xack(QUEUE, GROUP, id);
      await rig.db.del(`lock:${imageId}`);
    }
    await expect.poll(async () => (await rig.db.xpending(QUEUE, GROUP))[0]).toBe(1);
    const { stdout } = await rig.optocam("pending");
    expect(stdout).toMatch(/Optocamzero_1\.jpg +plain +1m.* 0 +stuck +its consumer has gone silent/);
    expect(stdout).toContain("optocam reclaim");
    expect(await rig.json("reclaim")).toMatchObject({ reclaimed: 1, entries: [{ entry_id: stuck }] });
    await expect.poll(() => rig.db.xlen(QUEUE)).toBe(0);
    await expect
      .poll(() => worker.logged("uploaded").map(({ image_id }) => image_id))
      .toContain("Optocamzero_1.jpg");
    expect({ ...contents(theirs), ...rig.stored() }).toEqual(contents(rig.folder));
  });
});
