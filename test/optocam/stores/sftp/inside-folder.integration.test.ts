// A NAS that runs optocam and names itself as the store. Each sync must not store the last one's copies again.
import { chmodSync, cpSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, it } from "vitest";
import { ServerGroup } from "../../../support/daemon.ts";
import { startSshd } from "../../../support/ssh-server.ts";
import { contents, jpeg, Rig } from "../../rig.ts";

const serverGroup = new ServerGroup();
afterAll(() => serverGroup.stop());

async function cameraOf(store: string) {
  const [rig, server] = await Promise.all([Rig.withRedis(), startSshd(serverGroup)]);
  server.trustFrom(rig.home);
  Object.assign(rig.env, server.env(store));
  return { rig, root: server.root };
}

it.each(["photos", "photos/nas/copy"])("sends nothing to %s, which is in the photo folder", async (store) => {
  const { rig, root } = await cameraOf(store);
  const folder = join(root, "photos");
  mkdirSync(folder);
  chmodSync(folder, 0o777);
  writeFileSync(join(folder, "a.jpg"), jpeg());
  for (const _ of [1, 2]) expect((await rig.json("sync", folder)).message).toContain("their own folder");
  expect(Object.keys(contents(folder))).toEqual(["a.jpg"]);
});

it("still syncs a folder that holds a copy of the store", async () => {
  const { rig, root } = await cameraOf("photos");
  rig.photo("a.jpg");
  await rig.optocam("sync");
  cpSync(join(root, "photos"), rig.folder, { recursive: true });
  expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 1 });
});
