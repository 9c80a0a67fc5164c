import { readFileSync } from "node:fs";
import { readProcessStat } from "../../core/process-stat.ts";
import { shortHash } from "./state.ts";

function startOf(pid: number): string | undefined {
  if (process.platform !== "linux") {
    const { spawnSync } = process.getBuiltinModule("node:child_process");
    const options = { encoding: "utf8", env: { TZ: "UTC" } } as const;
    return spawnSync("/bin/ps", ["-o", "lstart=", "-p", String(pid)], options).stdout.trim() || undefined;
  }
  const stat = readProcessStat(pid);
  if (!stat || stat.isZombie) return undefined;
  return readFileSync("/proc/sys/kernel/random/boot_id", "latin1") + stat.startTicks;
}

/** Names a running process. No later one has the same tag, even with its PID or after a reboot. */
export function processTag(pid = process.pid): string | undefined {
  const start = startOf(pid);
  return start && `${pid}-${shortHash(start).slice(0, 6)}`;
}

export const pidOf = (tag: string) => Number.parseInt(tag, 10);

export const isRunning = (tag: string) => processTag(pidOf(tag)) === tag;
