// Debian's OpenSSH behind a poor link, and with settings that are wrong.
import { chmodSync, mkdirSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it, onTestFinished, vi } from "vitest";
import { OpenFile } from "../../../../src/optocam/stores/sftp/open-file.ts";
import { contentOf } from "../../../../src/optocam/stores/store.ts";
import { ServerGroup } from "../../../support/daemon.ts";
import { type Link, startRelay } from "../../../support/relay.ts";
import { SSH_LOGIN, type Sshd, startSshd } from "../../../support/ssh-server.ts";
import { refusingPort } from "../../../support/test-servers.ts";
import { PRUNE } from "../../manifest/support.ts";
import { contents, jpeg, Rig } from "../../rig.ts";
import { newFolder, storeOf, transfer } from "../contract.ts";

const serverGroup = new ServerGroup();
let sshd: Sshd;
beforeAll(async () => {
  sshd = await startSshd(serverGroup);
});
afterAll(() => serverGroup.stop());

const OUTAGE = { outcome: "unreachable", failed: 0, dead: 0 };

/** One failure that counts against a photo makes it a dead letter. */
async function rigAt(server = sshd, port = server.port): Promise<Rig> {
  const rig = await Rig.withRedis();
  const folder = newFolder();
  rig.store = join(server.root, folder);
  server.trustFrom(rig.home, port);
  Object.assign(rig.env, server.env(folder, port), { OPTOCAM_MAX_RETRIES: "1" });
  return rig;
}

async function linked(link: Link, server = sshd) {
  const relay = await startRelay(server.port, link);
  onTestFinished(relay.stop);
  return { relay, rig: await rigAt(server, relay.port) };
}

it("takes a path in the home folder, and makes no connection when idle", async () => {
  const { rig, relay } = await linked({});
  rig.env.OPTOCAM_TO = rig.env.OPTOCAM_TO.replace(sshd.root, "/~");
  rig.photos(3);
  expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 3 });
  await rig.expectAllStored();
  expect(await rig.json("sync")).toMatchObject({ outcome: "ok" });
  expect(relay.totals.connections).toBe(1);
});

it("gives the address to type for user@host:path", async () => {
  const rig = await Rig.withRedis();
  expect(await rig.json("sync", "--to", "pi@nas.invalid:/volume1/my photos")).toMatchObject({
    outcome: "invalid",
    hint: expect.stringContaining("'sftp://pi@nas.invalid/volume1/my photos'"),
  });
});

it("refuses an unknown host key, with a command that mends it", async () => {
  const rig = await rigAt();
  rmSync(rig.path(".ssh"), { recursive: true });
  rig.photos(2);
  const refused = await rig.json("sync");
  expect(refused).toMatchObject({ ...OUTAGE, message: expect.stringContaining("SHA256:") });
  await rig.run(["sh", "-c", refused.hint.split("run: ")[1]]);
  expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 2 });
});

it("makes one failed login, and no more until the password changes or doctor asks", async () => {
  const rig = await rigAt();
  delete rig.env.OPTOCAM_TO_KEY;
  rig.env.OPTOCAM_TO_PASSWORD = "not-the-password";
  rig.photos(20);
  for (let syncs = 0; syncs < 2; syncs++) {
    const sync = await rig.optocam("sync", "--json", "--trace");
    expect(sync.json).toMatchObject({ ...OUTAGE, hint: expect.stringContaining("OPTOCAM_TO_PASSWORD") });
    expect(sync.stdout + sync.stderr).not.toContain("not-the-password");
  }
  expect(sshd.logged(/Failed password/)).toBe(1);
  await rig.optocam("doctor");
  expect(sshd.logged(/Failed password/)).toBe(2);
  rig.env.OPTOCAM_TO_PASSWORD = SSH_LOGIN.password;
  expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 20 });
});

it("notices that it has been emptied, and takes everything again with --new-store", async () => {
  const rig = await rigAt();
  rig.photos(3);
  await rig.optocam("sync");
  rmSync(join(rig.store, "cam"), { recursive: true });
  rig.photo("new.jpg");
  expect(await rig.json("sync")).toMatchObject({ ...OUTAGE, hint: expect.stringContaining("--new-store") });
  expect(readdirSync(rig.store)).toEqual([]);
  expect(await rig.json("sync", "--new-store")).toMatchObject({ outcome: "ok", uploaded: 4 });
  await rig.expectAllStored();
});

it("writes nothing to the mount point of a disk that goes under a running worker", async () => {
  const rig = await rigAt();
  rig.photos(3);
  const worker = await rig.work();
  await expect.poll(async () => (await rig.json("ls")).count).toBe(3);
  renameSync(join(rig.store, "cam"), `${rig.store}-unmounted`);
  rig.photo("b.jpg");
  await expect.poll(() => worker.logged("outage")[0]?.reason).toContain("emptied");
  expect(readdirSync(rig.store)).toEqual([]);
});

it("refuses to prune a folder that is served as the store", async () => {
  const rig = await rigAt();
  const folder = join(rig.store, "cam");
  rig.photos(3);
  mkdirSync(rig.store, { recursive: true });
  await rig.run(["sh", "-c", 'cp -r "$0" "$1" && chmod -R a+rwX "$1"', rig.folder, folder]);
  rig.env.OPTOCAM_DIR = folder;
  expect(await rig.json("sync")).toMatchObject({ already_stored: 3 });
  expect(await rig.json(...PRUNE)).toMatchObject({
    outcome: "invalid",
    deleted: 0,
  });
  expect(contents(folder)).toEqual(contents(rig.folder));
});

it("fails any number of photos whose folder's name is taken by a file", async () => {
  const rig = await rigAt();
  rig.photo("a.jpg");
  await rig.optocam("sync");
  writeFileSync(join(rig.store, "cam/trip"), "");
  for (const name of "abcd") rig.photo(`trip/${name}.jpg`);
  expect(await rig.json("sync")).toMatchObject({ outcome: "failed", dead: 4 });
  expect(rig.temporaries()).toEqual([]);
});

it("blames the store for a folder that this user may not write", async () => {
  const rig = await rigAt();
  mkdirSync(rig.store, { recursive: true });
  chmodSync(rig.store, 0o555);
  rig.photos(4);
  expect(await rig.json("sync")).toMatchObject({
    ...OUTAGE,
    message: expect.stringContaining("Permission denied"),
  });
});

it("names nothing that the server would not write", async () => {
  const rig = await rigAt(await startSshd(serverGroup, { sftpOptions: "-P write" }));
  rig.photos(4);
  expect(await rig.json("sync")).toMatchObject(OUTAGE);
  expect(rig.stored()).toEqual({});
});

it("has doctor warn of a server that neither syncs nor keeps dates", async () => {
  const rig = await rigAt(await startSshd(serverGroup, { sftpOptions: "-P fsync,fsetstat" }));
  const { stdout } = await rig.optocam("doctor");
  expect(stdout).toMatch(/keeps no dates.*cannot sync/s);
  rig.photos(2);
  expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 2 });
});

it("syncs every folder above a photo before a flush returns, though the link breaks first", async () => {
  const { rig, relay } = await linked({});
  const store = await storeOf(rig);
  await store.put("cam/trip/a.jpg", contentOf(jpeg()), transfer);
  const sync = vi.spyOn(OpenFile.prototype, "sync");
  onTestFinished(() => sync.mockRestore());
  relay.cut();
  await store.flush(transfer);
  expect(sync.mock.settledResults.filter(({ value }) => value === true)).toHaveLength(3);
});

it("does not write its code cache again at each sync that loads ssh2", async () => {
  const rig = await rigAt();
  rig.env.XDG_CACHE_HOME = rig.path("cache");
  const dates = async (name: string) => {
    rig.photo(name);
    await rig.optocam("sync");
    const files = readdirSync(rig.path("cache"), { recursive: true, encoding: "utf8" });
    expect(files).toContainEqual(expect.stringContaining(".chunk"));
    return files.map((file) => statSync(rig.path("cache", file)).mtimeMs);
  };
  await dates("a.jpg");
  expect(await dates("b.jpg")).toEqual(await dates("c.jpg"));
});

it("ends as unreachable when nothing listens", async () => {
  const rig = await rigAt(sshd, await refusingPort());
  rig.photos(2);
  expect(await rig.json("sync")).toMatchObject({ ...OUTAGE, waiting: 2 });
});

it("ends as unreachable when the server never answers", async () => {
  const { rig, relay } = await linked({});
  relay.freeze();
  rig.photos(2);
  expect(await rig.json("sync")).toMatchObject({
    ...OUTAGE,
    message: expect.stringContaining("not responded"),
  });
});

it.each([true, false])(
  "brings a file through a link that never lasts for it (shell: %s)",
  async (hasShell) => {
    const server = hasShell ? sshd : await startSshd(serverGroup, { hasShell });
    const { rig, relay } = await linked({ roundTripMs: 4, bitsPerSecond: 40e6 }, server);
    const size = 12e6;
    rig.photo("clip.jpg", jpeg(size));
    // Cuts after each 4 MB in either direction, so that reading back must resume too.
    let cuts = 0;
    const cutting = setInterval(() => {
      if (relay.totals.up + relay.totals.down < (cuts + 1) * 4e6) return;
      cuts++;
      relay.cut();
    }, 5);
    onTestFinished(() => clearInterval(cutting));
    await expect
      .poll(async () => (await rig.json("sync")).outcome === "ok" && rig.storedNames().length, {
        timeout: 50_000,
      })
      .toBe(1);
    expect(rig.stored()).toEqual(contents(rig.folder));
    expect(cuts).toBeGreaterThanOrEqual(2);
    expect(relay.totals.up).toBeLessThan(1.35 * size);
    expect(relay.totals.down > size / 2).toBe(!hasShell);
  },
);
