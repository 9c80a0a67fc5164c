import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { ROOT, type Sandbox } from "../support/sandbox.ts";

export const INSTALL_TIMEOUT_MS = 600_000;

/** npm needs the real environment, for its cache and its settings. */
export async function outside(sandbox: Sandbox, command: string[], cwd = sandbox.home) {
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

export const SOURCES = ["npm pack", "a git URL"];

/** Runs `npm install` on the package, then removes its source, so that nothing can still lead there. */
export async function install(sandbox: Sandbox, source: string, options: string[], cwd?: string) {
  const copy = await copyOfCheckout(sandbox);
  const pack = async () => (await outside(sandbox, ["npm", "pack", "--silent"], copy)).split("\n").at(-1)!;
  const spec = source === "npm pack" ? join(copy, await pack()) : `git+file://${copy}`;
  await outside(sandbox, ["npm", "install", "--no-audit", ...options, spec], cwd);
  rmSync(copy, { recursive: true });
}
