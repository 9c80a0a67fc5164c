import { spawn } from "node:child_process";
import { existsSync, lstatSync, readlinkSync } from "node:fs";
import { resolve } from "node:path";
import { createInterface } from "node:readline";
import { errorCode, unless } from "../../../core/errno.ts";
import { Failure } from "../../../core/failure.ts";
import type { ByteStream, StreamListener } from "../byte-stream.ts";

const NO_ENTRY = ["ENOENT", "ENOTDIR", "EACCES"];
/** As on a real line, bytes that nobody reads are lost in the end. */
const MOST_UNREAD = 1 << 20;

/** socat gives some characters in an address a meaning. */
const forSocat = (path: string) => path.replace(/[\\:,!'"()[\]{} ]/g, "\\$&");

/** socat would delete whatever is there. A killed one leaves a link to nothing, or to a terminal made since. */
function isTaken(path: string): boolean {
  const found = unless(NO_ENTRY, () => lstatSync(path));
  if (!found?.isSymbolicLink()) return found !== undefined;
  return existsSync(path) && !/^\/dev\/(pts\/|ttys)\d+$/.test(readlinkSync(path));
}

/** Makes a pseudo-terminal that other programs can open at `link`. The stream is its other end. */
export async function offerPseudoTerminal(link: string, listener: StreamListener): Promise<ByteStream> {
  const path = resolve(link);
  if (isTaken(path)) {
    throw new Failure("invalid", `${path} exists, and is not a link that an earlier run left behind.`, {
      hint: "Choose a new path.",
    });
  }
  // In a group of its own, so that Ctrl-C reaches us first. It ends by itself when our pipe closes.
  const socat = spawn("socat", ["-d", "-d", "-t0", `PTY,link=${forSocat(path)},raw,echo=0`, "STDIO"], {
    detached: true,
  });
  const exited = new Promise<void>((done) => socat.once("close", () => done()));
  let lastError = "socat ended";
  await new Promise<void>((ready, failed) => {
    createInterface(socat.stderr).on("line", (line) => {
      if (line.includes("starting data transfer loop")) ready();
      lastError = / E (.*)/.exec(line)?.[1] ?? lastError;
    });
    socat.once("error", (error) => {
      const hint = "Install it: 'sudo apt install socat' or 'brew install socat'.";
      failed(new Failure("unreachable", `A pseudo-terminal needs socat (${errorCode(error)}).`, { hint }));
    });
    void exited.then(() => {
      const hint = "Choose a path in a folder that you can write to.";
      failed(new Failure("invalid", `Cannot make a pseudo-terminal at ${path}: ${lastError}`, { hint }));
    });
  });
  let isOpen = true;
  socat.stdin.on("error", () => {});
  socat.stdout.on("data", (bytes) => listener.data(bytes));
  void exited.then(() => isOpen && listener.lost(lastError));
  return {
    byteMs: 0,
    write: (bytes) => void (socat.stdin.writableLength < MOST_UNREAD && socat.stdin.write(bytes)),
    close: () => {
      isOpen = false;
      socat.kill();
      return exited;
    },
  };
}
