// What a real card holds: other kinds of files, recordings under way, and damage.
import {
  appendFileSync,
  closeSync,
  mkdirSync,
  openSync,
  readdirSync,
  rmSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join, relative } from "node:path";
import { describe, expect, it } from "vitest";
import { jpeg, QUEUE, Rig } from "../rig.ts";

const OLD = 120;
const storedNames = (rig: Rig) => Object.keys(rig.stored()).sort();

describe("which files go", () => {
  const SENT = "a.jpg a.xmp a.cr2.XMP a.AAE a.thm a.jpg.json b.jfif c.264 c.ts d.3fr d.rwl d.x3f".split(" ");

  async function mixedCard() {
    const rig = await Rig.withRedis();
    for (const name of [...SENT, "notes.txt", "@eaDir/a.jpg/SYNOPHOTO_THUMB_M.jpg", ".thumbs/a.jpg"])
      rig.photo(name, jpeg(), OLD);
    rig.write("elsewhere/e.jpg", jpeg());
    symlinkSync(rig.path("elsewhere"), join(rig.folder, "linked"));
    return rig;
  }

  it("sidecars and every picture and video type go, and the rest is counted and named", async () => {
    const rig = await mixedCard();
    expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: SENT.length, skipped: 3 });
    expect(storedNames(rig)).toEqual(SENT.toSorted());
    expect((await rig.optocam("sync")).stdout).toMatch(/3 other files.* skipped.*--dry-run/);
    const doctor = await rig.optocam("doctor");
    expect(doctor.code).toBe(0);
    for (const name of ["notes.txt", "@eaDir", "linked"]) expect(doctor.stdout).toContain(`Skipped ${name}`);
  });

  it("--dry-run names what would go, and changes nothing", async () => {
    const rig = await mixedCard();
    rig.photo("growing.jpg", jpeg().subarray(0, 500));
    const before = await rig.json("sync", "--dry-run");
    expect(before).toMatchObject({ outcome: "ok", would_send: SENT.length, waiting: 1, skipped: 3 });
    const skipped = before.skipped_files.map(({ path }: any) => relative(rig.folder, path));
    expect(skipped.sort()).toEqual(["@eaDir", "linked", "notes.txt"]);
    expect([readdirSync(rig.store), await rig.db.keys("*")]).toEqual([[], []]);
    await rig.json("sync");
    const added = rig.photo("new.jpg");
    expect((await rig.json("sync", "--dry-run")).paths).toEqual([added]);
    expect(await rig.db.xlen(QUEUE)).toBe(0);
  });

  it("--dry-run starts no private Redis", async () => {
    const rig = new Rig();
    rig.photos(2);
    expect(await rig.json("sync", "--dry-run")).toMatchObject({ would_send: 2 });
    expect((await rig.json("status")).outcome).toBe("unreachable");
  });

  it("--include adds files, and --exclude leaves files and folders, in every command", async () => {
    const rig = await Rig.withRedis();
    for (const name of ["a.jpg", "a.MOV", "trip/log.TXT", "private.txt", "trip/rejects/b.jpg", "#1/c.jpg"])
      rig.photo(name, jpeg(), OLD);
    const flags = ["--include=*.txt", "--exclude=rejects/,*.mov", "--exclude=./private.txt", "--exclude=#1"];
    expect(await rig.json("sync", ...flags)).toMatchObject({ uploaded: 2, skipped: 4 });
    expect(storedNames(rig)).toEqual(["a.jpg", "trip/log.TXT"]);
    expect(await rig.json("prune", "--same-disk", ...flags)).toMatchObject({ not_stored: 0 });
    expect((await rig.json("schedule", ...flags)).crontab).toContain(
      "--exclude 'rejects/,*.mov,./private.txt,#1'",
    );
    expect((await rig.json("sync", "--exclude=")).outcome).toBe("invalid");
  });

  it("work follows the same rules for a file that appears", async () => {
    const rig = await Rig.withRedis();
    rig.env.OPTOCAM_EXCLUDE = "secret*";
    await rig.work("--include=*.txt", "--settle=0");
    for (const name of ["secret.jpg", "other.doc", "log.txt", "last.jpg"]) rig.photo(name);
    await expect.poll(() => rig.storedNames().sort()).toEqual(["last.jpg", "log.txt"]);
  });
});

describe("a recording", () => {
  it.each(["clip.mjpeg", "frames.jpg"])("%s is stored once, when it has stopped growing", async (name) => {
    const rig = await Rig.withRedis();
    const path = rig.photo(name, Buffer.concat(name.endsWith(".jpg") ? [jpeg(), jpeg()] : [jpeg()]));
    for (let look = 0; look < 2; look++) {
      expect(await rig.json("sync")).toMatchObject({ uploaded: 0, waiting: 1 });
      appendFileSync(path, jpeg());
    }
    utimesSync(path, Date.now() / 1000 - OLD, Date.now() / 1000 - OLD);
    expect(await rig.json("sync")).toMatchObject({ uploaded: 1, damaged: 0 });
    await rig.expectAllStored();
  });

  it.runIf(process.platform === "linux")(
    "waits through a long pause while its recorder has it open",
    async () => {
      const rig = await Rig.withRedis();
      const path = rig.photo("lapse.mjpeg", jpeg(), OLD);
      const [recorder, viewer] = [openSync(path, "a"), openSync(path, "r")];
      expect(await rig.json("sync")).toMatchObject({ uploaded: 0, waiting: 1 });
      closeSync(recorder);
      expect(await rig.json("sync")).toMatchObject({ uploaded: 1, waiting: 0 });
      closeSync(viewer);
    },
  );
});

describe("a damaged card", () => {
  async function damagedCard() {
    const rig = await Rig.withRedis();
    const damage = (what: object) => rig.write("damage.json", JSON.stringify(what));
    rig.env.CARD_DAMAGE = damage({});
    rig.env.NODE_OPTIONS = `--require ${JSON.stringify(join(import.meta.dirname, "damaged-card.cjs"))}`;
    for (const name of ["a.jpg", "b.jpg", "c.jpg", "z/d.jpg"]) rig.photo(name);
    return { rig, damage };
  }

  it.each([
    ["an inode", { lstatSync: { "b.jpg": "EIO" } }],
    ["a name that leads nowhere", { lstatSync: { "b.jpg": "ENOENT" } }],
    ["a file's content", { openSync: { "b.jpg": "EIO" } }],
  ])("loses only one photo to %s, and fails status --check until it is mended", async (_, what) => {
    const { rig, damage } = await damagedCard();
    damage(what);
    expect(await rig.json("sync", "--retry-delay=1ms")).toMatchObject({
      outcome: "failed",
      uploaded: 3,
      failed: 1,
    });
    expect(await rig.json("status", "--check")).toMatchObject({ outcome: "failed", unreadable: 1 });
    expect((await rig.optocam("metrics")).stdout).toMatch(/^optocam_unreadable_photos\{.*\} 1$/m);
    expect((await rig.optocam("doctor")).stdout).toMatch(/FAILED +folder .*b\.jpg: cannot read it/);
    expect(await rig.json("sync", "--dry-run")).toMatchObject({ outcome: "failed", failed: 1 });
    damage({});
    expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 1 });
    expect(await rig.json("status", "--check")).toMatchObject({ outcome: "ok", unreadable: 0 });
  });

  it("sends what a damaged folder still lists", async () => {
    const { rig, damage } = await damagedCard();
    damage({ readdirSync: { z: "EIO" } });
    expect(await rig.json("sync")).toMatchObject({ outcome: "failed", uploaded: 4, failed: 1 });
  });

  it("passes the check once the file is excluded, or its card is taken out", async () => {
    const { rig, damage } = await damagedCard();
    mkdirSync(rig.path("card"));
    writeFileSync(rig.path("card/b.jpg"), jpeg());
    damage({ lstatSync: { "b.jpg": "EIO" } });
    await rig.json("sync", rig.path("card"));
    expect(await rig.json("sync", "--exclude=b.jpg")).toMatchObject({ outcome: "ok", skipped: 1 });
    expect((await rig.json("status", "--check")).message).toContain("card/b.jpg");
    rmSync(rig.path("card"), { recursive: true });
    await rig.json("sync", "--exclude=b.jpg");
    expect((await rig.json("status", "--check")).outcome).toBe("ok");
  });

  it("does not stop work when a new file cannot be looked at", async () => {
    const { rig, damage } = await damagedCard();
    await rig.work();
    await expect.poll(() => rig.storedNames()).toHaveLength(4);
    damage({ lstatSync: { "e.jpg": "EIO", "f.doc": "EIO" } });
    for (const name of ["e.jpg", "f.doc", "g.jpg"]) rig.photo(name);
    await expect.poll(() => rig.storedNames()).toContain("g.jpg");
    await expect.poll(async () => (await rig.json("status")).unreadable).toBe(2);
  });
});
