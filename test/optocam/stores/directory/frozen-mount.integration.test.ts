import { readdirSync, symlinkSync } from "node:fs";
import { expect, it } from "vitest";
import { mountFolder } from "../../fuse-mount.ts";
import { contents, Rig } from "../../rig.ts";

/** A store behind a link to a FUSE mount, which stands still while its server is stopped. */
async function mountedRig() {
  const rig = await Rig.withRedis();
  const { mountPoint, server } = await mountFolder(rig, rig.store);
  rig.env.OPTOCAM_TO = rig.path("link");
  symlinkSync(mountPoint, rig.env.OPTOCAM_TO);
  rig.photos(12, 100_000);
  return { rig, server };
}

const slowSync = async (rig: Rig) => {
  const sync = rig.start(["optocam", "sync", "--bwlimit=200k", "--concurrency=2", "--json"]);
  await expect.poll(() => rig.storedNames().length).toBeGreaterThan(0);
  return sync;
};

it("ends as unreachable within 15 s when the mount freezes in mid-sync, and loses nothing", async () => {
  const { rig, server } = await mountedRig();
  const sync = await slowSync(rig);
  server.kill("SIGSTOP");
  const frozenAt = Date.now();
  const { code, json } = await sync.finished;
  expect([code, json.outcome, Date.now() - frozenAt < 15_000]).toEqual([2, "unreachable", true]);
  server.kill("SIGCONT");
  await expect.poll(async () => (await rig.json("sync")).waiting).toBe(0);
  expect(rig.stored()).toEqual(contents(rig.folder));
});

it("passes on Ctrl-C, and leaves no child behind after kill -9", async () => {
  const { rig } = await mountedRig();
  const interrupted = await slowSync(rig);
  interrupted.child.kill("SIGINT");
  expect((await interrupted.finished).json.outcome).toBe("cancelled");
  const killed = await slowSync(rig);
  const locks = rig.path(".local/state/optocam/locks");
  await expect.poll(() => readdirSync(locks)).not.toEqual([]);
  killed.child.kill("SIGKILL");
  await killed.finished;
  expect((await rig.json("sync")).outcome).toBe("ok");
  await rig.expectAllStored();
});

it("doctor reports a frozen mount, and exits with its own status", async () => {
  const { rig, server } = await mountedRig();
  expect((await rig.optocam("doctor")).code).toBe(0);
  server.kill("SIGSTOP");
  const { code, stdout } = await rig.optocam("doctor");
  expect([code, stdout]).toEqual([3, expect.stringMatching(/^FAILED +store/m)]);
});
