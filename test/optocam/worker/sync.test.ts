import {
  appendFileSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { contents, jpeg, QUEUE, Rig, sha256 } from "../rig.ts";

describe("sync", () => {
  it("stores photos in any case and subfolder, and skips hidden files, links and other kinds", async () => {
    const rig = await Rig.withRedis();
    for (const name of ["a.jpg", "trip/día 2/B.JPEG", "large.jpg"])
      rig.photo(name, jpeg(name === "large.jpg" ? 9e6 : 700_000));
    const wanted = contents(rig.folder);
    for (const name of [".thumbs/a.jpg", ".hidden.jpg", "notes.txt"]) rig.photo(name);
    symlinkSync(rig.write("secret.jpg", jpeg()), join(rig.folder, "link.jpg"));
    const before = contents(rig.folder);

    expect(await rig.json("sync")).toMatchObject({
      outcome: "ok",
      queued: 3,
      uploaded: 3,
      waiting: 0,
      failed: 0,
      dead: 0,
      bytes: 10_400_042,
    });
    expect(rig.stored()).toEqual(wanted);
    expect(contents(rig.folder)).toEqual(before);
    expect(await rig.json("sync")).toMatchObject({ queued: 0, uploaded: 0, already_stored: 0 });
    expect(await rig.db.keys("lock:*")).toEqual([]);
    expect(await rig.db.xinfo("CONSUMERS", QUEUE, "pi-zero")).toEqual([]);
  });

  it("prints nothing with --quiet, and one photo's steps with --trace", async () => {
    const rig = await Rig.withRedis();
    rig.photos(2);
    expect(await rig.optocam("sync", "--quiet")).toMatchObject({ code: 0, stdout: "", stderr: "" });
    rig.photo("c.jpg");
    const { stderr } = await rig.optocam("sync", "--trace");
    expect([...stderr.matchAll(/image_id=cam-\w+\/c.jpg event=(\w+)/g)].map((match) => match[1])).toEqual([
      "queued",
      "claimed",
      "locked",
      "stored",
      "uploaded",
      "acknowledged",
    ]);
  });

  it("puts a reused name's new photo beside the old one", async () => {
    const rig = await Rig.withRedis();
    const [first, second] = [jpeg(), jpeg()];
    rig.photo("Optocamzero_1.jpg", first);
    await rig.json("sync");
    rig.photo("Optocamzero_1.jpg", second);
    expect(await rig.json("sync")).toMatchObject({ uploaded: 1 });
    const beside = `Optocamzero_1-${sha256(second).slice(0, 8)}.jpg`;
    expect(rig.stored()).toEqual({ "Optocamzero_1.jpg": sha256(first), [beside]: sha256(second) });
    expect((await rig.json("ls")).images).toMatchObject([
      { version: 2, key: `cam/${beside}` },
      { version: 1, current: false },
    ]);
  });

  it("waits for a photo that is being written, and stores one that a power cut left short", async () => {
    const rig = await Rig.withRedis();
    const whole = jpeg();
    const growing = rig.photo("growing.jpg", whole.subarray(0, 900));
    rig.photo("cut.jpg", jpeg().subarray(0, 900), 120);
    const first = await rig.optocam("sync", "--json");
    expect(first.json).toMatchObject({ outcome: "ok", uploaded: 1, damaged: 1, waiting: 1 });
    expect(first.stderr).toMatch(/cut\.jpg: damaged/);
    appendFileSync(growing, whole.subarray(900));
    expect(await rig.json("sync")).toMatchObject({ uploaded: 1, damaged: 0, waiting: 0 });
    await rig.expectAllStored();
  });

  it("takes a short file dated in the future only at a second look", async () => {
    const rig = await Rig.withRedis();
    rig.photo("future.jpg", jpeg().subarray(0, 900), -86_400);
    expect(await rig.json("sync", "--settle", "1ms")).toMatchObject({ uploaded: 0, waiting: 1 });
    expect(await rig.json("sync", "--settle", "1ms")).toMatchObject({ uploaded: 1, waiting: 0 });
  });

  it("stores only the new content of a file that changed after it was queued, and clears a deleted one", async () => {
    const rig = await Rig.withRedis();
    const [, deleted] = rig.photos(2);
    expect(await rig.json("enqueue", rig.folder)).toMatchObject({ queued: 2, known: 0, waiting: 0 });
    expect(await rig.json("enqueue", rig.folder)).toMatchObject({ queued: 0, known: 2 });
    rig.photos(1);
    rmSync(deleted!);
    const { json, stderr } = await rig.optocam("sync", "--json");
    expect(json).toMatchObject({ outcome: "ok", uploaded: 1, dead: 0, waiting: 0 });
    expect(stderr).toMatch(/Optocamzero_2\.jpg: cleared: the file was deleted/);
    await rig.expectAllStored();
  });

  it("never stores a mix of a large file that changes while it is sent", async () => {
    const rig = await Rig.withRedis();
    const path = rig.photo("video.jpg", jpeg(9e6));
    const sync = rig.start(["optocam", "sync", "--bwlimit", "12M", "--json"]);
    await expect.poll(() => rig.temporaries(), { interval: 2 }).toHaveLength(1);
    writeFileSync(path, "changed", { flag: "r+" });
    await sync.finished;
    await rig.json("sync", "--settle", "0");
    await rig.expectAllStored();
  });

  it("sends what enqueue was given from outside the folder, and nothing beside it", async () => {
    const rig = await Rig.withRedis();
    const given = rig.write("card/given.jpg", jpeg());
    await rig.json("enqueue", given);
    await rig.xadd("sibling", rig.write("card/sibling.jpg", jpeg()));
    expect(await rig.json("sync")).toMatchObject({ uploaded: 1, dead: 1 });
    expect(rig.stored()).toEqual({ "given.jpg": sha256(readFileSync(given)) });
    expect((await rig.optocam("enqueue", given, "nowhere.jpg")).code).toBe(1);
  });

  it("leaves another folder's entries for that folder's sync", async () => {
    const rig = await Rig.withRedis();
    rig.write("other/b.jpg", jpeg());
    await rig.json("sync", rig.path("other"), "--to", rig.path("unmounted"));
    expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 0, dead: 0 });
    expect(await rig.json("sync", rig.path("other"))).toMatchObject({ uploaded: 1, waiting: 0 });
  });

  it("sends Redis next to nothing about photos that have arrived, and still sees one change", async () => {
    const rig = await Rig.withRedis();
    const paths = rig.photos(600, 10);
    await rig.json("sync");
    await rig.json("sync");
    await rig.db.config("RESETSTAT");
    await rig.json("sync");
    const [, received] = /total_net_input_bytes:(\d+)/.exec(await rig.db.info("stats"))!;
    // The scripts alone are about 20 kB, and the photos' paths and fingerprints would be 60 kB.
    expect(Number(received)).toBeLessThan(30_000);
    const { atime, mtime } = statSync(paths[300]!);
    writeFileSync(paths[300]!, jpeg(10));
    utimesSync(paths[300]!, atime, mtime);
    expect(await rig.json("sync")).toMatchObject({ queued: 1, uploaded: 1 });
  });

  it("sends everything again to a second store", async () => {
    const rig = await Rig.withRedis();
    rig.photos(3);
    await rig.json("sync");
    mkdirSync(rig.path("second"));
    expect(await rig.json("sync", "--to", rig.path("second"))).toMatchObject({ uploaded: 3 });
    expect(await rig.json("sync")).toMatchObject({ queued: 0 });
  });

  it("does not scan a store inside the folder, and refuses one that is the folder", async () => {
    const rig = await Rig.withRedis();
    rig.photos(2);
    mkdirSync(join(rig.folder, "copy"));
    await rig.json("sync", "--to", "photos/copy");
    expect(await rig.json("sync", "--to", "photos/copy")).toMatchObject({ outcome: "ok", queued: 0 });
    expect(await rig.json("sync", "--to", "photos")).toMatchObject({ outcome: "invalid" });
    expect(await rig.json("sync", "--to", rig.home, "--camera", "photos")).toMatchObject({
      outcome: "invalid",
    });
    expect(await rig.json("sync", "--camera", "../up")).toMatchObject({ outcome: "invalid" });
  });

  it("does not take an unmounted disk for the store", async () => {
    const rig = await Rig.withRedis();
    rig.photos(1);
    await rig.json("sync");
    renameSync(rig.store, rig.path("unmounted"));
    mkdirSync(rig.store);
    rig.photo("new.jpg");
    expect(await rig.json("sync")).toMatchObject({
      outcome: "unreachable",
      queued: 1,
      hint: expect.stringContaining("--new-store"),
    });
    expect(contents(rig.store)).toEqual({});
    expect(await rig.json("sync", "--new-store")).toMatchObject({ outcome: "ok", uploaded: 2 });
    await rig.expectAllStored();
  });

  it("keeps the backlog under its limit and still stores everything", async () => {
    const rig = await Rig.withRedis();
    rig.photos(60);
    expect(await rig.json("enqueue", rig.folder, "--max-backlog", "7")).toMatchObject({
      queued: 7,
      waiting: 53,
    });
    let longest = 0;
    const watch = setInterval(async () => {
      const length = await rig.db.xlen(QUEUE);
      longest = Math.max(longest, length);
    }, 1);
    const { json, stderr } = await rig.optocam("sync", "--max-backlog", "7", "--json");
    clearInterval(watch);
    expect(json).toMatchObject({ uploaded: 60, waiting: 0 });
    expect(stderr).toMatch(/backlog is full/);
    expect(longest).toBe(7);
    await rig.expectAllStored();
  });

  it("queues every page of a large folder through a short backlog", async () => {
    const rig = await Rig.withRedis();
    rig.photos(2000, 1000, 3600);
    expect(await rig.json("sync", "--max-backlog", "50")).toMatchObject({ uploaded: 2000, waiting: 0 });
    await rig.expectAllStored();
  });

  it("ends at --max-time while a read waits for a thread, and hands the photo back", async () => {
    const rig = await Rig.withRedis();
    rig.photos(3);
    const stuck = rig.write("stuck.cjs", 'require("node:fs").readv = () => {};');
    const { json } = await rig.run(["optocam", "sync", "--max-time", "300ms", "--json"], {
      env: { NODE_OPTIONS: `--require ${stuck}` },
    });
    expect(json).toMatchObject({ outcome: "ok", uploaded: 0, waiting: 3 });
    expect(await rig.json("sync")).toMatchObject({ uploaded: 3, waiting: 0 });
    await rig.expectAllStored();
  });

  it("is busy while another sync has the folder, which acknowledges as it goes and ends at --max-time", async () => {
    const rig = await Rig.withRedis();
    rig.photos(200, 20_000);
    const slow = rig.start(["optocam", "sync", "--bwlimit", "100k", "--max-time", "2s", "--json"]);
    await expect.poll(() => rig.db.hlen(`{${QUEUE}}:index`)).toBeGreaterThan(0);
    expect((await rig.db.xpending(QUEUE, "pi-zero"))[0]).toBeLessThan(30);
    const [loud, quiet] = await Promise.all([rig.optocam("sync"), rig.optocam("sync", "--quiet")]);
    expect(loud).toMatchObject({ code: 6, stderr: expect.stringContaining(`Process ${slow.child.pid}`) });
    expect(quiet).toMatchObject({ code: 6, stderr: "" });
    const { json } = await slow.finished;
    expect(json.outcome).toBe("ok");
    expect(json.uploaded).toBeLessThan(40);
    expect(json.uploaded + json.waiting).toBe(200);
    await rig.json("sync");
    await rig.expectAllStored();
  });

  it("reports a name that is not UTF-8, and shows odd names as text", async () => {
    const rig = await Rig.withRedis();
    rig.photo("a\n\x1b[31m.jpg", "", 120);
    // macOS refuses such a name.
    const odd = process.platform === "linux" ? 1 : 0;
    if (odd) writeFileSync(Buffer.from(`${rig.folder}/\xff.jpg`, "latin1"), jpeg());
    const { json, stderr } = await rig.optocam("sync", "--json");
    expect(json).toMatchObject({ uploaded: 1, failed: odd });
    expect(stderr).toContain("a\\u000a\\u001b[31m.jpg");
    expect((await rig.optocam("ls")).stdout).not.toContain("\x1b");
  });

  it("keeps cameras with the same name and file names apart", async () => {
    const first = await Rig.withRedis();
    const cameras = [first, first.neighbour(), first.neighbour()];
    for (const camera of cameras) camera.photos(15);
    await cameras[1]!.json("enqueue", cameras[1]!.folder);
    for (const result of await Promise.all(cameras.map((camera) => camera.json("sync")))) {
      expect(result).toMatchObject({ outcome: "ok", uploaded: 15 });
    }
    const taken = cameras.flatMap((camera) => Object.values(contents(camera.folder)));
    expect(Object.values(first.stored()).sort()).toEqual(taken.sort());
  });

  it("refuses a queue that a later release wrote", async () => {
    const rig = await Rig.withRedis();
    await rig.db.hset(`{${QUEUE}}:fleet`, "format", 2);
    for (const command of ["sync", "pending"]) expect((await rig.json(command)).message).toMatch(/format 2/);
  });
});

it("does not write its code cache again on each run from cron", async () => {
  const rig = await Rig.withRedis();
  rig.env.XDG_CACHE_HOME = rig.path("cache");
  const cacheAfterSync = async () => {
    await rig.optocam("sync");
    return (await rig.run(["sh", "-c", "ls -i cache/*/*"])).stdout;
  };
  await cacheAfterSync();
  const before = await cacheAfterSync();
  expect(before).toContain(".chunk");
  expect(await cacheAfterSync()).toBe(before);
});
