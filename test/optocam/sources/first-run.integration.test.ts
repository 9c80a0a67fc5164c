// The first runs with --from: what someone is told when they go wrong, and what they cost once all is fetched.
import { rmSync, statSync } from "node:fs";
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

it("takes no lock file when the camera has nothing new", async () => {
  const { rig } = await laptopAndCamera();
  const lockedAt = async () => {
    expect(await rig.json("sync")).toMatchObject({ outcome: "ok" });
    return statSync(rig.path(".local/state/optocam/locks")).mtimeMs;
  };
  expect(await lockedAt()).toBe(await lockedAt());
});
