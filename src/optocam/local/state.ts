// Small files in the state folder.
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { writeFileAtomic } from "../../core/atomic-write.ts";
import { errorCode, unless } from "../../core/errno.ts";
import { Failure, messageOf } from "../../core/failure.ts";
import { stateFolder } from "../../core/settings.ts";

/** The version of everything that optocam stores: state files, the store's marker and Redis keys. */
export const FORMAT = 1;

const SECTOR_BYTES = 512;

export function checkFormat(found: number, where: string): void {
  if (found === FORMAT) return;
  throw new Failure("invalid", `${where} is in format ${found}, and this optocam knows format ${FORMAT}.`, {
    hint: "Upgrade optocam on this machine.",
  });
}

const ownerOf = (path: string): number => (existsSync(path) ? statSync(path).uid : ownerOf(dirname(path)));

export function statePath(...parts: string[]): string {
  const folder = stateFolder("optocam");
  // `sudo -E`, and any sudo on macOS, keeps the user's home. Root's files there would stop every later sync.
  const sudoer = Number(process.env.SUDO_UID);
  if (sudoer && process.geteuid?.() === 0 && ownerOf(folder) === sudoer) {
    throw new Failure(
      "invalid",
      `Under sudo, optocam would leave files in ${folder} that its user cannot open.`,
      {
        hint: "Run it without sudo. If the store or the folder is closed to that user, change its owner.",
      },
    );
  }
  return join(folder, ...parts);
}

export const shortHash = (text: string) => createHash("sha256").update(text).digest("hex").slice(0, 16);

/** Runs a step on the state folder, and explains a failure. */
export function inState<T>(path: string, step: () => T): T {
  try {
    return step();
  } catch (error) {
    if (error instanceof Failure) throw error;
    if (["ENOSPC", "EDQUOT"].includes(errorCode(error) ?? "")) {
      throw new Failure(
        "invalid",
        `The disk is full, so optocam cannot keep its own files in ${statePath()}.`,
        {
          hint: "Free 1 MB there, as by moving one photo to another disk. Then 'optocam sync' and 'optocam prune' can free the rest.",
          cause: error,
        },
      );
    }
    throw new Failure("invalid", `Cannot use ${path}: ${messageOf(error)}`, {
      hint: "Remove it if it is damaged. Otherwise check its owner, or set XDG_STATE_HOME.",
      cause: error,
    });
  }
}

export function makeStateFolder(path: string): string {
  inState(path, () => mkdirSync(path, { recursive: true, mode: 0o700 }));
  return path;
}

export function readState<T>(name: string): T | undefined {
  const path = statePath(name);
  return inState(path, () => {
    const text = unless(["ENOENT"], () => readFileSync(path, "utf8"));
    if (text === undefined) return undefined;
    const value = JSON.parse(text);
    checkFormat(value.format, path);
    return value;
  });
}

export function removeState(name: string): void {
  const path = statePath(name);
  inState(path, () => rmSync(path, { force: true }));
}

export function writeState(name: string, value: object): void {
  const path = statePath(name);
  makeStateFolder(dirname(path));
  const text = `${JSON.stringify({ format: FORMAT, ...value })}\n`;
  inState(path, () => {
    try {
      writeFileAtomic(path, text);
    } catch (error) {
      const size = statSync(path, { throwIfNoEntry: false })?.size ?? Number.POSITIVE_INFINITY;
      if (errorCode(error) !== "ENOSPC" || Math.max(size, Buffer.byteLength(text)) > SECTOR_BYTES)
        throw error;
      // A full card still takes a write into a sector that the file already has, and takes it whole.
      writeFileSync(path, text.padEnd(size), { flag: "r+", flush: true });
    }
  });
}
