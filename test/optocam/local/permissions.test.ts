import { chmodSync, chownSync, cpSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { ROOT } from "../../support/sandbox.ts";
import { Rig } from "../rig.ts";

const NOBODY = 65534;

/** Root may do anything, so under root a copy of the command runs as another user. */
async function unprivileged() {
  const rig = await Rig.withRedis("--unixsocketperm", "777");
  const user = process.getuid!() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;
  for (const part of ["bin", "dist"]) cpSync(join(ROOT, part), rig.path("app", part), { recursive: true });
  if (user) for (const path of [rig.home, rig.store]) chownSync(path, user.uid, user.gid);
  const sync = (...args: string[]) => rig.run([rig.path("app/bin/optocam"), "sync", ...args], user);
  function forbid(path: string) {
    chmodSync(path, 0);
    rig.defer(() => chmodSync(path, 0o755));
  }
  return { rig, sync, forbid };
}

it("no permission for the folder, the store or Redis is one clear message", async () => {
  const { rig, sync, forbid } = await unprivileged();
  rig.photos(1);
  for (const [path, code] of [
    [rig.store, 2],
    [rig.redis.socket, 2],
    [rig.folder, 1],
  ] as const) {
    forbid(path);
    const result = await sync();
    expect(result.stderr).toMatch(/^optocam: \w+: .*EACCES.*\n {2}\S.*\n$/);
    expect(result).toMatchObject({ code, stderr: expect.stringContaining(path) });
  }
});

it("an unreadable photo fails alone, and mending it clears its dead letter", async () => {
  const { rig, sync, forbid } = await unprivileged();
  const [locked] = rig.photos(3);
  forbid(locked!);
  expect((await sync("--json", "--max-retries", "1")).json).toMatchObject({ uploaded: 2, dead: 1 });
  expect((await rig.json("dead")).entries).toMatchObject([
    { reason: "cannot read it: EACCES: permission denied" },
  ]);
  chmodSync(locked!, 0o644);
  expect((await sync("--json")).json).toMatchObject({ uploaded: 1, dead_letters: 0 });
});

it("a stored file that cannot be compared is that photo's fault", async () => {
  const { rig, sync, forbid } = await unprivileged();
  rig.photos(1);
  await sync();
  forbid(join(rig.store, "cam", readdirSync(rig.folder)[0]!));
  // With no record of what the store holds, the file there has to be read.
  await rig.db.flushall();
  rig.photos(3);
  expect((await sync("--json")).json).toMatchObject({ outcome: "failed", uploaded: 2, failed: 1 });
});

it.runIf(process.getuid!() === 0)(
  "under sudo, leaves nothing of root's in the user's state or store",
  async () => {
    const { rig, sync } = await unprivileged();
    rig.photos(1);
    const refused = await rig.run(["optocam", "sync"], { env: { SUDO_UID: `${NOBODY}` } });
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("without sudo") });
    expect(readdirSync(rig.store)).toEqual([]);
    expect((await sync("--json")).json).toMatchObject({ outcome: "ok", uploaded: 1 });
  },
);

it("under sudo, explains a state folder that cannot be reached", async () => {
  const rig = new Rig();
  const env = { SUDO_UID: `${NOBODY}`, XDG_STATE_HOME: rig.write("a-file", "") };
  expect(await rig.run(["optocam", "sync"], { env })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("set XDG_STATE_HOME"),
  });
});
