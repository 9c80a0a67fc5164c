import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { dspiSandbox, rig } from "./dspi/rig.ts";
import { ROOT, type Sandbox } from "./support/sandbox.ts";

const INSTALL_TIMEOUT_MS = 600_000;
const JPEG = Buffer.from("ffd8ffda0002010203ffd9", "hex");

/** npm needs the real environment, for its cache and its settings. */
async function outside(sandbox: Sandbox, command: string[], cwd = sandbox.home) {
  const env = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^npm_(?!config_(registry|cafile|cache)$)/.test(name)),
  );
  const result = await sandbox.run(command, { env, cwd });
  expect(result.code, result.stderr).toBe(0);
  return result.stdout.trim();
}

/** A repository with the working tree's files as one commit. */
async function copyOfCheckout(sandbox: Sandbox) {
  const copy = sandbox.path("checkout");
  const script = `mkdir "$0" && git ls-files -z --cached --others --exclude-standard | tar --null -cf - -T - | tar -xf - -C "$0" &&
    cd "$0" && git init -q && git add -A && git -c user.name=test -c user.email=test@localhost commit -qm copy`;
  await outside(sandbox, ["sh", "-c", script, copy], ROOT);
  return copy;
}

it.each(["npm pack", "a git URL"])(
  "runs both main jobs when installed from %s",
  { timeout: INSTALL_TIMEOUT_MS },
  async (source) => {
    const { sandbox, memory } = await rig();
    const copy = await copyOfCheckout(sandbox);
    const packed =
      source === "npm pack" &&
      join(copy, (await outside(sandbox, ["npm", "pack", "--silent"], copy)).split("\n").at(-1)!);
    const prefix = sandbox.path("my prefix é");
    await outside(sandbox, [
      "npm",
      "install",
      "--global",
      "--prefix",
      prefix,
      packed || `git+file://${copy}`,
    ]);
    await outside(sandbox, ["rm", "-rf", copy]);
    const installed = (command: string, ...args: string[]) =>
      sandbox.run([join(prefix, "bin", command), ...args]);
    sandbox.defer(() => installed("optocam", "redis", "stop"));

    expect((await installed("dspi", "apply", "vocal")).stdout).toContain("Applied vocal");
    expect([(await installed("dspi-field", "apply", "bass")).code, memory.active]).toEqual([0, 2]);
    expect((await installed("dspi", "ports", "--udev-rule")).stdout).toContain("feaa");
    sandbox.write("photos/a.jpg", JPEG);
    sandbox.write("store/.keep", "");
    expect(
      (await installed("optocam", "sync", "--to", "store", "--camera", "one", "--json")).json,
    ).toMatchObject({ outcome: "ok", uploaded: 1 });
    expect(readFileSync(sandbox.path("store/one/a.jpg"))).toEqual(JPEG);
    expect(existsSync(join(prefix, "share/man/man1/dspi-apply.1"))).toBe(true);
  },
);

it("has man pages that mandoc accepts", async () => {
  const pages = readdirSync(join(ROOT, "man")).map((name) => join(ROOT, "man", name));
  expect(await dspiSandbox().sandbox.run(["mandoc", "-T", "lint", ...pages])).toMatchObject({
    code: 0,
    stdout: "",
    stderr: "",
  });
});
