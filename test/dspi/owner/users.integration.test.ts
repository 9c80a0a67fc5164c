import { chmodSync, chownSync, cpSync, mkdirSync, readdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { ROOT } from "../../support/sandbox.ts";
import { isAlive, rig } from "../rig.ts";

const DIALOUT = 61_000;
const FIRST = { uid: 61_001, gid: DIALOUT };
const SECOND = { uid: 61_002, gid: DIALOUT };
const OUTSIDER = { uid: 61_003, gid: 61_003 };

/** A port that belongs to a group, a sticky lock folder, and a copy of the commands that anyone may read. */
async function sharedRig() {
  const bench = await rig();
  const { sandbox } = bench;
  for (const part of [
    "bin",
    "dist",
    ...["@serialport", "debug", "ms", "node-gyp-build"].map((name) => `node_modules/${name}`),
  ]) {
    cpSync(join(ROOT, part), sandbox.path("installed", part), { recursive: true });
  }
  await sandbox.run(["chmod", "-R", "a+rX", sandbox.home]);
  chmodSync(sandbox.path("locks"), 0o1777);
  chownSync(realpathSync(bench.port), 0, DIALOUT);
  chmodSync(realpathSync(bench.port), 0o660);
  const as = (user: typeof FIRST, ...command: string[]) => {
    const home = sandbox.path(`home-${user.uid}`);
    mkdirSync(home, { recursive: true });
    chownSync(home, user.uid, user.gid);
    return sandbox.start(command, { ...user, env: { HOME: home, XDG_CACHE_HOME: undefined } });
  };
  const dspiAs = (user: typeof FIRST, ...args: string[]) =>
    as(user, sandbox.path("installed/bin/dspi"), ...args, "--json").finished;
  return { ...bench, as, dspiAs };
}

// Only root can become other users.
describe.runIf(process.getuid?.() === 0)("several users", () => {
  it("undo each other's changes in order, whoever's owner made them", async () => {
    const { dspiAs } = await sharedRig();
    const alone = async (user: typeof FIRST, ...args: string[]) => {
      const { json } = await dspiAs(user, ...args);
      await dspiAs(user, "owner", "stop");
      return json;
    };
    await alone(FIRST, "set", "preamp", "-3");
    await alone(SECOND, "set", "loudness", "on");
    expect(await alone(FIRST, "undo")).toMatchObject({ undone: "set loudness on" });
    expect(await alone(SECOND, "undo")).toMatchObject({ undone: "set preamp -3" });
    expect(await alone(FIRST, "undo")).toMatchObject({ reason: "nothing_to_undo" });
  });

  it("share one owner, root included, and replace each other's after a kill", async () => {
    const { dspi, dspiAs, owners } = await sharedRig();
    expect((await dspiAs(FIRST, "apply", "vocal")).code).toBe(0);
    expect((await dspiAs(SECOND, "apply", "bass")).code).toBe(0);
    expect((await dspi("apply", "vocal")).code).toBe(0);
    expect((await dspiAs(SECOND, "owner", "status")).json).toMatchObject({
      uid: FIRST.uid,
      outcomes: { ok: 3 },
    });

    const [killed] = owners();
    process.kill(killed, "SIGKILL");
    await expect.poll(() => isAlive(killed)).toBe(false);
    expect((await dspiAs(SECOND, "apply", "bass")).code).toBe(0);
    const { uid, pid, holder } = (await dspiAs(FIRST, "owner", "status")).json;
    expect([uid, holder.pid]).toEqual([SECOND.uid, pid]);
  });

  it("keep their own log and simulator after root has worked in their home", async () => {
    const { sandbox, start, dspiAs } = await sharedRig();
    await dspiAs(FIRST, "owner", "status");
    const env = { HOME: sandbox.path(`home-${FIRST.uid}`) };
    await start(["apply", "bass", "--port=sim"], { env }).finished;
    await start(["owner", "stop", "--port=sim"], { env }).finished;
    await dspiAs(FIRST, "apply", "vocal", "--port=sim", "--id=mine");
    await dspiAs(FIRST, "owner", "stop", "--port=sim");
    expect((await dspiAs(FIRST, "trace", "mine")).code).toBe(0);
    expect((await dspiAs(FIRST, "status", "--port=sim")).json.active_name).toBe("vocal");
  });

  it("see their own past requests while the owner's log is closed to them", async () => {
    const { sandbox, dspiAs } = await sharedRig();
    await dspiAs(FIRST, "status", "--id=mine");
    await dspiAs(FIRST, "owner", "stop");
    await dspiAs(SECOND, "status");
    chmodSync(sandbox.path(`home-${SECOND.uid}`), 0o700);
    expect(await dspiAs(FIRST, "trace", "mine")).toMatchObject({
      code: 0,
      stderr: expect.stringContaining("Run this as that user"),
    });
  });

  it("keep out one who may not open the port", async () => {
    const { sandbox, dspi, dspiAs, as } = await sharedRig();
    await dspi("status");
    const refused = await dspiAs(OUTSIDER, "apply", "vocal");
    expect([refused.code, refused.json.message]).toEqual([2, expect.stringContaining("no permission")]);
    const socket = sandbox.path(
      "locks",
      readdirSync(sandbox.path("locks")).find((name) => name.endsWith(".sock"))!,
    );
    expect((await as(OUTSIDER, "socat", "-", `UNIX-CONNECT:${socket}`).finished).stderr).toContain(
      "Permission denied",
    );

    await dspi("owner", "stop");
    const impostor = as(OUTSIDER, "socat", "-d", "-d", `UNIX-LISTEN:${socket},mode=666`, "-");
    await expect.poll(impostor.stderr).toContain("listening");
    expect((await dspiAs(FIRST, "apply", "vocal")).code).toBe(0);
    expect(impostor.stderr()).not.toContain("accepting");
  });

  it.runIf(process.platform === "linux")("see each other's flock", async () => {
    const { port, as, dspiAs } = await sharedRig();
    const other = as(SECOND, "flock", "--no-fork", port, "sh", "-c", "echo ready; exec sleep 60");
    await expect.poll(other.stdout).toContain("ready");
    expect((await dspiAs(FIRST, "status")).json).toMatchObject({
      outcome: "busy",
      holder: { pid: other.child.pid },
    });
  });
});
