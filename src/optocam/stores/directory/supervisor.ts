import { constants } from "node:os";
import { resolve } from "node:path";
import { isDiskFrozen } from "./disk.ts";
import { isOnRemoteMount } from "./mounts.ts";

/** Node waits for its I/O threads before it exits, which on a frozen mount is for ever. Only for commands. */
export function killSelfIfFrozenAtExit(): void {
  process.once("exit", (code) => {
    if (code === 0 || !isDiskFrozen()) return;
    if (process.env.OPTOCAM_SUPERVISED) process.send?.(code);
    process.kill(process.pid, "SIGKILL");
  });
}

/** Where the store is on a network mount, runs this command in a child process. True if it did, so nothing is left to do. */
export async function ranSupervised(to: string | undefined, before?: () => void): Promise<boolean> {
  killSelfIfFrozenAtExit();
  if (process.env.OPTOCAM_SUPERVISED) {
    process.once("disconnect", () => process.kill(process.pid, "SIGKILL"));
    return false;
  }
  if (to?.includes("://") !== false || !isOnRemoteMount(resolve(to))) return false;
  before?.();
  process.exitCode = await runSupervised();
  // A slow reader may not have taken all of the child's output yet, and exiting would cut it off.
  for (const stream of [process.stdout, process.stderr]) {
    if (stream.writableLength > 0) await new Promise((resolve) => stream.write("", resolve));
  }
  return true;
}

/**
 * Runs this same command in a child process, and gives its exit status. A process with a thread caught in a
 * frozen mount can be killed but cannot exit, so the child sends its status before it kills itself.
 */
async function runSupervised(): Promise<number> {
  const { spawn } = await import("node:child_process");
  // A child that lingers must not hold the caller's pipes open.
  const streams = [process.stdout, process.stderr];
  const child = spawn(process.execPath, process.argv.slice(1), {
    env: { ...process.env, OPTOCAM_SUPERVISED: "1" },
    stdio: ["ignore", ...streams.map(({ isTTY }) => (isTTY ? "inherit" : "pipe")), "ipc"],
    // Out of the terminal's reach, so that each Ctrl-C arrives once, through us.
    detached: true,
  });
  child.stdout?.pipe(process.stdout.on("error", () => child.stdout?.destroy()));
  child.stderr?.pipe(process.stderr.on("error", () => child.stderr?.destroy()));
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"] as const) process.on(name, () => child.kill(name));
  return new Promise((resolve, reject) => {
    child.once("error", reject);
    child.once("message", (status) => setImmediate(resolve, Number(status)));
    child.once("close", (code, signal) =>
      setImmediate(resolve, code ?? 128 + (signal ? constants.signals[signal] : 0)),
    );
  });
}
