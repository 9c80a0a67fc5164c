import { readFileSync } from "node:fs";
import { unless } from "../../core/errno.ts";
import { shortHash } from "./state.ts";

function startOf(pid: number): string | undefined {
  if (process.platform !== "linux") {
    const { spawnSync } = process.getBuiltinModule("node:child_process");
    const options = { encoding: "utf8", env: { TZ: "UTC" } } as const;
    return spawnSync("/bin/ps", ["-o", "lstart=", "-p", String(pid)], options).stdout.trim() || undefined;
  }
  const stat = unless(["ENOENT", "ESRCH"], () => readFileSync(`/proc/${pid}/stat`, "latin1"));
  // proc(5): after the name come the state and, 19 fields on, the start time since boot.
  const fields = stat?.slice(stat.lastIndexOf(")") + 2).split(" ");
  if (!fields || fields[0] === "Z") return undefined;
  return readFileSync("/proc/sys/kernel/random/boot_id", "latin1") + fields[19];
}

/** Names a running process. No later one has the same tag, even with its PID or after a reboot. */
export function processTag(pid = process.pid): string | undefined {
  const start = startOf(pid);
  return start && `${pid}-${shortHash(start).slice(0, 6)}`;
}

export const pidOf = (tag: string) => Number.parseInt(tag, 10);

export const isRunning = (tag: string) => processTag(pidOf(tag)) === tag;
