// What someone is told whose first tries go wrong.
import { rmSync } from "node:fs";
import { expect, it } from "vitest";
import { laptopAndCamera } from "./rig.ts";

it("says how to add an unknown host key, and not how to skip the check", async () => {
  const { rig } = await laptopAndCamera();
  rmSync(rig.path(".ssh/known_hosts"));
  const { hint } = await rig.json("sync");
  expect(hint).toContain("ssh-keyscan");
  expect(hint).not.toContain("--any-host-key");
  expect((await rig.json("sync", "--from", "ftp://camera")).hint).toContain("ssh://root@HOST");
});

it("says what was fetched when the store then fails", async () => {
  const { rig, shoot } = await laptopAndCamera();
  shoot("a.jpg");
  const { stdout, code } = await rig.optocam("sync", "--to", rig.path("unmounted"));
  expect({ stdout, code }).toEqual({ stdout: expect.stringContaining("Fetched 1 photo"), code: 2 });
});
