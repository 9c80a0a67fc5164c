// What every store promises, in its own terms and through the built commands.
import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import { openStore } from "../../../src/optocam/stores/open.ts";
import { place } from "../../../src/optocam/stores/place.ts";
import {
  type Content,
  contentOf,
  hashStored,
  type Store,
  type StoredFile,
} from "../../../src/optocam/stores/store.ts";
import { contents, jpeg, QUEUE, Rig } from "../rig.ts";

export const transfer = {
  get signal() {
    return new AbortController().signal;
  },
  onProgress() {},
};

export const newFolder = () => `my photos/${randomBytes(4).toString("hex")}`;

export async function storeOf({ env }: Rig, writer = "writer"): Promise<Store> {
  for (const name of Object.keys(process.env))
    if (/^(AWS|XDG|OPTOCAM|SSH)_/.test(name)) vi.stubEnv(name, undefined);
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  const store = await openStore(env.OPTOCAM_TO, { camera: "cam", writer, access: "write" });
  // The settings stay for the whole test, since a store may read them, or its state folder, when it is first used.
  onTestFinished(() => {
    store.close();
    vi.unstubAllEnvs();
  });
  return store;
}

export async function listed(store: Store, folder?: string): Promise<StoredFile[]> {
  const files: StoredFile[] = [];
  await store.list((file) => files.push(file), transfer, folder);
  return files.sort((a, b) => (a.key < b.key ? -1 : 1));
}

/** The hash of each of the camera's files in the store, by its path. */
export async function storedIn(rig: Rig): Promise<Record<string, string>> {
  const store = await storeOf(rig);
  const hashes: Record<string, string> = {};
  for (const { key } of await listed(store))
    hashes[key.slice(4)] = (await hashStored(store, key, transfer))!.sha256;
  return hashes;
}

export async function temporaryWriters(store: Store): Promise<string[]> {
  const writers: string[] = [];
  await store.sweep((writer) => writers.push(writer) < 0, transfer);
  return writers;
}

const random = (size: number) => contentOf(randomBytes(size));

const withChunks = (content: Content, chunks: Content["chunks"]): Content => ({ ...content, chunks });

export interface StoreUnderTest {
  /** Points the rig at an empty store. */
  prepare(rig: Rig): unknown;
  /** Changes a stored file behind optocam's back, or removes it. */
  tamper(rig: Rig, key: string, text?: string): unknown;
  /** False for a server that dates each file by its upload. */
  keepsDates?: boolean;
  /** Words from each other warning that `doctor` should give. */
  warnings?: string[];
}

/** `tamper` for a store whose files are at `rig.store`. */
export const tamperOnDisk: StoreUnderTest["tamper"] = ({ store }, key, text) =>
  text ? writeFileSync(join(store, key), text) : rmSync(join(store, key));

export function storeContract({
  prepare,
  tamper,
  keepsDates = true,
  warnings: expected = [],
}: StoreUnderTest): void {
  async function prepared(rig = new Rig()): Promise<Rig> {
    await prepare(rig);
    return rig;
  }

  it("gives back and lists what it was given, whatever the name or size", async () => {
    const store = await storeOf(await prepared());
    const names = [
      "a b+c.jpg",
      "100%25 #1?.jpg",
      "ünï/çødé 写真.JPG",
      'x/y/z/&<it\'s>("1");=*.jpg',
      "x/empty.jpg",
    ];
    const sizes = [1, 70_000, 3_000_000, 512 * 1024, 0];
    const files = names.map((name, at) => ({ key: `cam/${name}`, content: random(sizes[at]) }));
    const results = await Promise.all(files.map(({ key, content }) => store.put(key, content, transfer)));
    await store.flush(transfer);
    expect(results).toEqual(names.map(() => "stored"));
    for (const { key, content } of files) {
      expect(await hashStored(store, key, transfer)).toEqual({ size: content.size, sha256: content.sha256 });
    }
    const expected = files.map(({ key, content }) => ({ key, size: content.size }));
    expect(await listed(store)).toEqual(expected.sort((a, b) => (a.key < b.key ? -1 : 1)));
    expect(await hashStored(store, "cam/x/none.jpg", transfer)).toBeUndefined();
    expect(await hashStored(store, "cam/x", transfer)).toBeUndefined();
    expect(await temporaryWriters(store)).toEqual([]);
  });

  it("keeps files of its own apart from the photos, and names its cameras", async () => {
    const store = await storeOf(await prepared());
    const content = random(300);
    expect(await store.cameras(transfer)).toEqual([]);
    expect(await store.ownFolder("notes", transfer)).toBe("cam/.notes");
    expect(await store.put("cam/.notes/2027/a.json", content, transfer)).toBe("stored");
    await store.flush(transfer);
    await store.sweep(() => true, transfer, { dropParts: true });
    expect(await listed(store)).toEqual([]);
    expect(await listed(store, "cam/.notes")).toEqual([{ key: "cam/.notes/2027/a.json", size: 300 }]);
    expect(await hashStored(store, "cam/.notes/2027/a.json", transfer)).toMatchObject({
      sha256: content.sha256,
    });
    await store.put("other cam/a.jpg", content, transfer);
    expect((await store.cameras(transfer)).sort()).toEqual(["cam", "other cam"]);
    for (let times = 0; times < 2; times++) await store.remove("cam/.notes/2027/a.json", transfer);
    expect(await listed(store, "cam/.notes")).toEqual([]);
  });

  it("keeps a photo's date, and gives one to an undated copy, or says that it cannot", async () => {
    const rig = await prepared(await Rig.withRedis());
    const taken = new Date("2019-05-06T07:08:09Z");
    utimesSync(rig.photo("a.jpg"), taken, taken);
    await rig.optocam("sync", "--bwlimit", "10M");
    const store = await storeOf(rig);
    const hasDate = async (key: string) => (await store.stat(key, transfer))?.mtimeMs === taken.getTime();
    expect(await hasDate("cam/a.jpg")).toBe(keepsDates);
    const content = random(3000);
    await store.put("cam/b.jpg", content, transfer);
    await store.flush(transfer);
    expect(await store.setDate("cam/b.jpg", taken.getTime(), transfer, content)).toBe(keepsDates);
    expect(await hasDate("cam/b.jpg")).toBe(keepsDates);
    expect(await storedIn(rig)).toEqual({ ...contents(rig.folder), "b.jpg": content.sha256 });
    expect(await store.setDate("cam/none.jpg", taken.getTime(), transfer, content)).toBe(false);
    expect(await store.stat("cam/none.jpg", transfer)).toBeUndefined();
    const warnings = (await store.examine(transfer, 100)).map(({ message }) => message);
    expect(warnings).toEqual(
      [...(keepsDates ? [] : ["keeps no dates"]), ...expected].map((words) => expect.stringContaining(words)),
    );
  });

  it("never replaces a file, and says what a taken name holds", async () => {
    const rig = await prepared();
    const first = random(600_000);
    const firstWriter = await storeOf(rig);
    expect(await firstWriter.put("cam/a.jpg", first, transfer)).toBe("stored");
    await firstWriter.flush(transfer);
    for (const [content, result] of [
      [first, "same"],
      [random(600_000), "different"],
      [random(5), "different"],
    ] as const) {
      const store = await storeOf(rig);
      // The second time, the store looks before it sends.
      expect(await store.put("cam/a.jpg", content, transfer)).toBe(result);
      expect(await store.put("cam/a.jpg", content, transfer)).toBe(result);
      expect(await temporaryWriters(store)).toEqual([]);
    }
    expect(await storedIn(rig)).toEqual({ "a.jpg": first.sha256 });
  });

  it("keeps every photo when writers race for the same names", async () => {
    const rig = await prepared();
    const stores: Store[] = [];
    for (const writer of ["w1", "w2", "w3", "w4"]) stores.push(await storeOf(rig, writer));
    const placed = await Promise.all(
      Array.from({ length: 8 }).flatMap((_, n) =>
        stores.map(async (store) => {
          const content = random(2000);
          return [(await place(store, `cam/${n}.jpg`, content, transfer)).key.slice(4), content.sha256];
        }),
      ),
    );
    const stored = await storedIn(rig);
    expect(stored).toEqual(Object.fromEntries(placed));
    expect(Object.keys(stored)).toHaveLength(32);
  });

  it("shows nothing of an upload that breaks off", async () => {
    const rig = await prepared();
    const store = await storeOf(rig);
    const bytes = randomBytes(2_000_000);
    const changed = new Error("the file changed");
    const broken = withChunks(contentOf(bytes), async function* () {
      yield bytes.subarray(0, 1_500_000);
      throw changed;
    });
    await expect(store.put("cam/a.jpg", broken, transfer)).rejects.toBe(changed);
    expect(await storedIn(rig)).toEqual({});
    expect(await store.put("cam/a.jpg", contentOf(bytes), transfer)).toBe("stored");
  });

  it("syncs, takes a reused name, and gains nothing when Redis is wiped", async () => {
    const rig = await prepared(await Rig.withRedis());
    rig.photos(20);
    rig.photo("trip/clip.jpg", jpeg(9_000_000));
    expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 21 });
    const first = contents(rig.folder);
    expect(await storedIn(rig)).toEqual(first);
    rig.photo("Optocamzero_1.jpg");
    expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 1 });
    await rig.db.flushall();
    expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 0, already_stored: 21 });
    const second = contents(rig.folder)["Optocamzero_1.jpg"];
    expect(await storedIn(rig)).toEqual({ ...first, [`Optocamzero_1-${second.slice(0, 8)}.jpg`]: second });
  });

  it("ends with each photo once, and no temporary file, after a kill in mid-upload", async () => {
    const rig = await prepared(await Rig.withRedis());
    rig.photos(12, 200_000);
    const sync = rig.start(["optocam", "sync", "--trace", "--bwlimit", "1M"]);
    await expect.poll(sync.stderr).toMatch(/event=stored/);
    sync.child.kill("SIGKILL");
    expect((await sync.finished).code).toBeNull();
    expect(await rig.json("sync")).toMatchObject({ outcome: "ok", waiting: 0 });
    expect(await storedIn(rig)).toEqual(contents(rig.folder));
    expect(await temporaryWriters(await storeOf(rig))).toEqual([]);
    expect(await rig.db.xlen(QUEUE)).toBe(0);
  });

  it("serves doctor, get, verify and prune", async () => {
    const rig = await prepared(await Rig.withRedis());
    const [one] = rig.photos(5);
    const checks = (await rig.json("doctor")).checks;
    expect(checks).toContainEqual(expect.objectContaining({ name: "store", status: "ok" }));
    await rig.optocam("sync");
    expect(await rig.json("get", "Optocamzero_1.jpg", "-o", "copy.jpg")).toMatchObject({ source: "store" });
    expect(readFileSync(rig.path("copy.jpg"))).toEqual(readFileSync(one));
    expect(await rig.json("verify")).toMatchObject({ outcome: "ok", checked: 5 });

    await tamper(rig, "cam/Optocamzero_1.jpg");
    await tamper(rig, "cam/Optocamzero_2.jpg", "x".repeat(readFileSync(one).length));
    expect(await rig.json("verify")).toMatchObject({ outcome: "failed", missing: 1, corrupt: 1 });
    const prune = ["prune", "--keep", "0", "--same-disk", "--yes"];
    expect(await rig.json(...prune)).toMatchObject({ deleted: 3 });
    expect(readdirSync(rig.folder)).toEqual(["Optocamzero_1.jpg", "Optocamzero_2.jpg"]);
    await rig.optocam("verify", "--repair");
    expect(await rig.json("verify")).toMatchObject({ outcome: "ok" });
    expect(await rig.json(...prune)).toMatchObject({ outcome: "ok", deleted: 2 });

    await rig.db.flushall();
    await rig.optocam("verify", "--repair");
    expect(await rig.json("get", "Optocamzero_5.jpg", "-o", "copy.jpg")).toMatchObject({ outcome: "ok" });
  });
}
