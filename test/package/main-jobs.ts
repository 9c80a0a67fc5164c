// Both main jobs, from the packed package, on another Node than the one that runs the tests.
import { execFileSync } from "node:child_process";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { rig } from "../dspi/rig.ts";
import { contents, jpeg } from "../optocam/rig.ts";
import { ServerGroup } from "../support/daemon.ts";
import { realJpeg } from "../support/real-jpeg.ts";
import { ROOT } from "../support/sandbox.ts";
import { startSshd } from "../support/ssh-server.ts";
import { outside } from "./install.ts";

/** `set` is a name in scripts/other-debian.js, and `is` must match that Node's processor and version. */
export async function runMainJobsOn(set: string, is: RegExp, npm: string[] = []) {
  const wrappers = execFileSync("node", [join(ROOT, "scripts/other-debian.js"), set], { encoding: "utf8" });
  const { sandbox, memory, owners } = await rig();
  const prefix = sandbox.path("prefix");
  const pack = ["npm", "pack", "--silent", "--ignore-scripts", "--pack-destination", sandbox.home];
  const tarball = sandbox.path((await outside(sandbox, pack, ROOT)).split("\n").at(-1)!);
  await outside(sandbox, ["npm", "install", "--no-audit", "--global", "--prefix", prefix, ...npm, tarball]);
  sandbox.env.PATH = [wrappers.trim(), join(prefix, "bin"), sandbox.env.PATH].join(":");
  sandbox.env.XDG_CACHE_HOME = sandbox.path("cache");
  const run = async (...command: string[]) => {
    const result = await sandbox.run(command);
    expect(result.code, result.stdout + result.stderr).toBe(0);
    return result;
  };
  expect((await run("node", "-p", "process.arch + ' ' + process.version")).stdout).toMatch(is);

  await run("dspi", "apply", "vocal");
  expect(memory.active).toBe(1);
  expect(readFileSync(`/proc/${owners()[0]}/cmdline`, "utf8")).toContain(set);
  const eq = sandbox.write("eq.txt", "Preamp: -3 dB\nFilter 1: ON PK Fc 105 Hz Gain 2.5 dB Q 0.7\n");
  await run("dspi", "apply", eq);
  expect((await run("dspi", "diff", eq, "--json")).json).toMatchObject({ changes: [] });
  await run("dspi", "ports");

  const serverGroup = new ServerGroup();
  onTestFinished(() => serverGroup.stop());
  sandbox.defer(() => sandbox.run(["optocam", "redis", "stop"]));
  const sshd = await startSshd(serverGroup);
  sshd.trustFrom(sandbox.home);
  Object.assign(sandbox.env, sshd.env("store"), { OPTOCAM_CAMERA: "one", OPTOCAM_NICE: "0" });
  sandbox.write("photos/small.jpg", realJpeg(1300, 980));
  sandbox.write("photos/large.jpg", jpeg(3_000_000));
  const photos = contents(sandbox.path("photos"));

  expect((await run("optocam", "sync", "--previews", "--json")).json).toMatchObject({ uploaded: 2 });
  expect((await run("optocam", "view", "small.jpg", "--json")).json).toMatchObject({ width: 650 });
  expect(contents(join(sshd.root, "store/one"))).toEqual(photos);
  rmSync(join(sshd.root, "store/one/small.jpg"));
  await run("optocam", "verify", "--repair");
  expect(contents(join(sshd.root, "store/one"))).toEqual(photos);

  sandbox.write("disk/.keep", "");
  await run("optocam", "sync", "--to", "disk", "--new-store");
  expect(contents(sandbox.path("disk/one"))).toEqual(photos);
}
