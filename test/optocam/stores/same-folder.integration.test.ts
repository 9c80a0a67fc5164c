// A store that is the photo folder by another address. Pruning must never take the only copy.
import { mkdirSync, readdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, it, onTestFinished } from "vitest";
import { ServerGroup } from "../../support/daemon.ts";
import { startFaultProxy } from "../../support/fault-proxy.ts";
import { startApache, startNginx, startRclone } from "../../support/store-servers.ts";
import { mountFolder } from "../fuse-mount.ts";
import { PRUNE } from "../manifest/support.ts";
import { contents, Rig } from "../rig.ts";

const serverGroup = new ServerGroup();
afterAll(() => serverGroup.stop());

/** A camera whose folder in the store at `root` is its photo folder. */
async function syncedToItself(root: string, env: Record<string, string>) {
  const rig = await Rig.withRedis();
  const folder = join(root, "cam");
  rig.photos(5);
  mkdirSync(root, { recursive: true });
  await rig.run(["sh", "-c", 'cp -r "$0" "$1" && chmod -R a+rwX "$1"', rig.folder, folder]);
  Object.assign(rig.env, env, { OPTOCAM_DIR: folder });
  expect(await rig.json("sync")).toMatchObject({ already_stored: 5 });
  return { rig, folder };
}

it.each([
  ["nginx", startNginx],
  ["Apache", startApache],
  ["rclone", startRclone],
])("refuses to prune a folder that %s serves as the store", async (_, start) => {
  const server = await start(serverGroup);
  const { rig, folder } = await syncedToItself(join(server.root, "share"), server.env("share"));
  expect(await rig.json(...PRUNE)).toMatchObject({ outcome: "invalid", deleted: 0 });
  expect(contents(folder)).toEqual(contents(rig.folder));
  expect((await rig.json("doctor")).checks).toContainEqual(
    expect.objectContaining({ status: "failed", detail: expect.stringContaining("photo folder itself") }),
  );
});

it("keeps every photo there even if the store takes no test file", async () => {
  const server = await startNginx(serverGroup);
  const front = await startFaultProxy(server.port);
  onTestFinished(front.stop);
  const { rig, folder } = await syncedToItself(join(server.root, "share"), server.env("share", front.port));
  front.intercept = (asked, forward) => (asked.method === "PUT" ? { status: 507 } : forward(asked));
  expect(await rig.json(...PRUNE)).toMatchObject({ outcome: "failed", deleted: 0 });
  expect(contents(folder)).toEqual(contents(rig.folder));
});

it("keeps the one photo whose copy is a link back to it, and puts back what a killed prune set aside", async () => {
  const server = await startNginx(serverGroup);
  const rig = await Rig.withRedis();
  const folder = join(server.root, "card");
  rig.photos(3);
  await rig.run(["cp", "-r", rig.folder, folder]);
  Object.assign(rig.env, server.env("share"), { OPTOCAM_DIR: folder });
  await rig.optocam("sync");
  const [photo, copy] = [folder, join(server.root, "share/cam")].map((at) => join(at, "Optocamzero_2.jpg"));
  rmSync(copy);
  symlinkSync(photo, copy);
  expect(await rig.json(...PRUNE)).toMatchObject({ deleted: 2, refused: [{ path: photo }] });
  expect(readdirSync(folder)).toEqual(["Optocamzero_2.jpg"]);
  renameSync(photo, join(folder, ".optocam-prune.Optocamzero_2.jpg"));
  expect(await rig.json(...PRUNE)).toMatchObject({ deleted: 0 });
  expect(readdirSync(folder)).toEqual(["Optocamzero_2.jpg"]);
});

it("refuses to prune a folder that is mounted again as the store", async () => {
  const rig = await Rig.withRedis();
  const share = rig.path("share");
  mkdirSync(share);
  rig.photos(3);
  renameSync(rig.folder, join(share, "cam"));
  const before = contents(join(share, "cam"));
  const { mountPoint } = await mountFolder(rig, share);
  Object.assign(rig.env, { OPTOCAM_TO: mountPoint, OPTOCAM_DIR: join(share, "cam") });
  expect(await rig.json("sync")).toMatchObject({ already_stored: 3 });
  expect(await rig.json("prune", "--keep", "0", "--yes")).toMatchObject({ outcome: "invalid", deleted: 0 });
  expect(contents(join(share, "cam"))).toEqual(before);
});
