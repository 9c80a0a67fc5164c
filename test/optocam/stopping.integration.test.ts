import { readdirSync } from "node:fs";
import { expect, it } from "vitest";
import { Yard } from "../support/daemon.ts";
import { startMeddler } from "../support/meddler.ts";
import { davServer, startRclone } from "../support/store-servers.ts";
import { Rig } from "./rig.ts";

it.each([
  ["SIGINT", "verify"],
  ["SIGINT", "prune --keep 0 --yes"],
  ["SIGTERM", "get Optocamzero_1.jpg"],
] as const)("%s ends %s at once as cancelled, leaving nothing behind", async (signal, command) => {
  const rig = await Rig.withRedis();
  const yard = new Yard();
  rig.defer(() => yard.stop());
  let [isFrozen, isAsked] = [false, false];
  const meddler = await startMeddler((await startRclone(yard)).port, (asked, forward) => {
    isAsked = isFrozen;
    return isFrozen ? new Promise(() => {}) : forward(asked);
  });
  rig.defer(() => meddler.stop());
  Object.assign(rig.env, davServer(meddler.port).env("photos"));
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
