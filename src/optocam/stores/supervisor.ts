import { spawn } from "node:child_process";
import { constants } from "node:os";

/**
 * Runs this same command in a child process, and gives its exit status. A process with a thread caught in a
 * frozen mount can be killed but cannot exit, so the child hands its status over first (see disk.ts).
 */
export function runSupervised(): Promise<number> {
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
