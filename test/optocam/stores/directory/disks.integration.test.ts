// Real mounts that fill up, and the system calls behind an acknowledgement. Linux only; root is not needed.
import { readFileSync, utimesSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { expect, it } from "vitest";
import { cutFromBuild } from "../../../support/campaign.ts";
import { contents, jpeg, Rig } from "../../rig.ts";

/** A mount namespace of its own, in which `sh` runs commands. */
async function namespace(rig: Rig) {
  const holder = rig.start([
    "unshare",
    "--user",
    "--map-root-user",
    "--mount",
    "sh",
    "-c",
    "echo in; exec sleep 600",
  ]);
  await expect.poll(() => holder.stdout() + holder.stderr()).toBe("in\n");
  const enter = ["nsenter", `--target=${holder.child.pid}`, "--user", "--mount", "--preserve-credentials"];
  const sh = (script: string) => rig.run([...enter, "sh", "-c", `cd; ${script}`]);
  return { sh, inside: (path: string) => `/proc/${holder.child.pid}/root${path}` };
}

it("waits out a store that is full, and then one that is unmounted", async () => {
  const rig = await Rig.withRedis();
  const { sh, inside } = await namespace(rig);
  rig.photos(20, 100_000);
  await sh(
    "mkdir disk; mount -t tmpfs -o size=8m none disk; head -c 7M /dev/zero > disk/filler; mount --bind disk store",
  );
  const full = (await sh("optocam sync --max-retries 1 --json")).json;
  expect(full).toMatchObject({ outcome: "unreachable", message: expect.stringMatching(/ENOSPC/), dead: 0 });
  const stored = contents(inside(join(rig.store, "cam")));
  expect(Object.keys(stored).length).toBeGreaterThan(0);
  expect(contents(rig.folder)).toMatchObject(stored);

  const unmounted = await sh("rm disk/filler; umount store; optocam sync --json");
  expect(unmounted.json).toMatchObject({ outcome: "unreachable", message: expect.stringMatching(/mounted/) });
  expect(contents(rig.store)).toEqual({});

  expect((await sh("mount --bind disk store; optocam sync --json")).json).toMatchObject({
    outcome: "ok",
    waiting: 0,
  });
  expect(contents(inside(join(rig.store, "cam")))).toEqual(contents(rig.folder));
});

it("syncs and prunes on a card that is full to its last byte, and saves its queue again afterwards", async () => {
  const rig = new Rig();
  const { sh } = await namespace(rig);
  rig.env.XDG_STATE_HOME = rig.path("card");
  rig.defer(() => sh("optocam redis stop"));
  await sh("mkdir card; mount -t tmpfs -o size=32m none card; optocam sync; optocam redis stop");
  await sh("rm card/optocam/redis.log; cat /dev/zero > card/filler");
  rig.photos(100);
  const future = Date.now() / 1000 + 3600;
  utimesSync(rig.photo("cut.jpg", jpeg().subarray(0, 500)), future, future);

  const synced = await sh("optocam sync --json");
  expect(synced.json).toMatchObject({ outcome: "ok", uploaded: 100, waiting: 1 });
  expect(synced.stderr).toMatch(/is nearly full.*optocam prune/);
  const hint = expect.stringMatching(/^Free some space/);
  expect((await sh("optocam status --json")).json.warnings).toMatchObject([{ hint }]);
  expect((await sh("optocam doctor --json")).json.checks).toContainEqual(
    expect.objectContaining({ name: "redis", hint }),
  );
  expect((await sh("optocam prune --keep 0 --same-disk --yes --json")).json).toMatchObject({ deleted: 100 });

  await sh("rm card/filler; optocam status; optocam redis stop");
  expect((await sh("optocam ls --json")).json).toMatchObject({ count: 100 });
});

it("says what to do about a card that is full before the first sync, and that is enough", async () => {
  const rig = new Rig();
  const { sh } = await namespace(rig);
  rig.env.XDG_STATE_HOME = rig.path("card");
  rig.defer(() => sh("optocam redis stop"));
  await sh("mkdir card; mount -t tmpfs -o size=32m none card; cat /dev/zero > card/filler");
  rig.photos(100);
  expect((await sh("optocam sync --json")).json).toMatchObject({
    message: expect.stringMatching(/^The disk is full/),
    hint: expect.stringMatching(/^Free 1 MB/),
  });
  const synced = await sh("truncate --size=-1MB card/filler; optocam sync --json");
  expect(synced.json).toMatchObject({ outcome: "ok", uploaded: 100 });
});

/** The calls in an strace log, each with the lines at which it began and ended. */
function callsIn(log: string) {
  const unfinished = new Map<string, { text: string; began: number }>();
  return log.split("\n").flatMap((line, ended) => {
    const [, thread, rest = ""] = /^(\d+) +(.*)/.exec(line) ?? [];
    const start = rest.startsWith("<...") ? unfinished.get(thread)! : { text: "", began: ended };
    const call = { text: start.text + rest, began: start.began, ended };
    if (!rest.endsWith("<unfinished ...>")) return [call];
    unfinished.set(thread, call);
    return [];
  });
}

/** Syncs under strace. For each photo, gives the steps that were missing or out of order. */
async function stepsMissed(rig: Rig): Promise<string[]> {
  const names = ["a.jpg", "b.jpg", "c.jpg", "deep/er/d.jpg"];
  for (const name of names) rig.photo(name, jpeg(700_000));
  const log = rig.path("strace.log");
  const traced = "trace=write,writev,pwrite64,pwritev,fsync,?link,linkat";
  await rig.run(["strace", "-f", "-y", "-s", "40000", "-e", traced, "-o", log, "optocam", "sync"]);
  await rig.expectAllStored();
  const calls = callsIn(readFileSync(log, "utf8"));
  const find = (name: RegExp, holding: string) =>
    calls.filter(({ text }) => name.test(text) && text.includes(holding));
  const isSynced = (path: string, after: number, before: number) =>
    find(/^fsync.* = 0$/, `<${path}>`).some(({ began, ended }) => began > after && ended < before);
  return names.flatMap((name) => {
    const path = join(rig.store, "cam", name);
    const [link] = find(/^link.* = 0$/, `"${path}"`);
    const temp = /"(.*?)"/.exec(link.text)![1];
    const lastWrite = find(/^p?write/, `<${temp}>`).at(-1)!;
    // The script that acknowledges is the only request to name the photo's key.
    const [commit] = find(/^writev?\(\d+<(socket|UNIX)/, `\\"key\\":\\"cam/${name}\\"`);
    const missed = isSynced(temp, lastWrite.ended, link.began) ? [] : [`the data of ${name}`];
    for (let folder = dirname(path); folder.startsWith(rig.store); folder = dirname(folder)) {
      if (!isSynced(folder, link.ended, commit.began))
        missed.push(`the folder ${basename(folder)} of ${name}`);
    }
    return missed;
  });
}

it("syncs a photo's data before naming it, and each folder above it before acknowledging it", async () => {
  expect(await stepsMissed(await Rig.withRedis())).toEqual([]);
});

it("would notice if either sync were missing", async () => {
  const rig = await Rig.withRedis();
  cutFromBuild(rig, [
    ["disk.fsync(fd);", "disk;"],
    ["...folders.map(", "...[].map("],
  ]);
  expect(await stepsMissed(rig)).toEqual(
    expect.arrayContaining(["the data of a.jpg", "the folder cam of a.jpg"]),
  );
});
