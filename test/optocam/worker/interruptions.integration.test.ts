import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { startFaultProxy } from "../../support/fault-proxy.ts";
import { davServer, startRclone } from "../../support/store-servers.ts";
import { newServerGroup } from "../../support/test-servers.ts";
import { contents, Rig } from "../rig.ts";

it.each([
  ["SIGINT", "verify"],
  ["SIGINT", "prune --keep 0 --yes"],
  ["SIGTERM", "get Optocamzero_1.jpg"],
] as const)("%s ends %s at once as cancelled, leaving nothing behind", async (signal, command) => {
  const rig = await Rig.withRedis();
  const serverGroup = newServerGroup();
  let [isFrozen, isAsked] = [false, false];
  const proxy = await startFaultProxy((await startRclone(serverGroup)).port, (asked, forward) => {
    isAsked = isFrozen;
    return isFrozen ? new Promise(() => {}) : forward(asked);
  });
  rig.defer(() => proxy.stop());
  Object.assign(rig.env, davServer(proxy.port).env("photos"));
  rig.photos(1);
  expect(await rig.json("sync")).toMatchObject({ uploaded: 1 });
  const before = readdirSync(rig.home);
  isFrozen = true;
  const running = rig.start(["optocam", ...command.split(" "), "--json"]);
  await expect.poll(() => isAsked).toBe(true);
  running.child.kill(signal);
  const { code, json } = await running.finished;
  expect([code, json.outcome]).toEqual([130, "cancelled"]);
  expect(readdirSync(rig.home)).toEqual(before);
  expect(readdirSync(rig.folder)).toHaveLength(1);
});

it("sweeps the temporary file that a short drop of the link left, without waiting for its writer to end", async () => {
  const rig = await Rig.withRedis();
  const serverGroup = newServerGroup();
  const server = await startRclone(serverGroup);
  let first: string | undefined;
  let hasMovedOn = false;
  // Every request about the first temporary file loses its answer, and only the upload arrives.
  const proxy = await startFaultProxy(server.port, async (asked, forward) => {
    if (asked.method === "PUT") {
      first ??= asked.path;
      hasMovedOn ||= asked.path !== first;
    }
    if (asked.path !== first || hasMovedOn) return forward(asked);
    if (asked.method === "PUT") await forward(asked);
    return undefined;
  });
  rig.defer(() => proxy.stop());
  Object.assign(rig.env, davServer(proxy.port).env("photos"));
  rig.photos(1);
  expect(await rig.json("sync")).toMatchObject({ uploaded: 1 });
  expect(contents(join(server.root, "photos/cam"))).toEqual(contents(rig.folder));
});
