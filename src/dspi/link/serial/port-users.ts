// Who else is using a port. We look before opening it, because opening changes the line settings.

import { readdirSync, readFile, readFileSync, readlinkSync, statSync } from "node:fs";
import { errorCode, unless } from "../../../core/errno.ts";
import { Failure } from "../../../core/failure.ts";
import { readProcessStat } from "../../../core/process-stat.ts";
import { lockedBy } from "./lock-file.ts";

export interface PortUser {
  pid: number;
  /** The program's name. Its arguments are left out, since they may hold secrets. */
  program: string;
  how: "has locked" | "has open";
}

const GONE_OR_PRIVATE = ["ENOENT", "ESRCH", "EACCES", "EPERM"];
const readProc = (path: string) => unless(GONE_OR_PRIVATE, () => readFileSync(`/proc/${path}`, "utf8")) ?? "";
const listProc = (path: string) => unless(GONE_OR_PRIVATE, () => readdirSync(`/proc/${path}`)) ?? [];

/** The output of one of macOS's own programs, which stand in for /proc there. */
const ask = (program: string, ...args: string[]) =>
  process.getBuiltinModule("node:child_process").spawnSync(program, args, { encoding: "utf8" }).stdout ?? "";

function isAlive(pid: number): boolean {
  try {
    process.kill(pid, 0);
  } catch (error) {
    if (errorCode(error) !== "EPERM") return false;
  }
  // A killed process that nobody has reaped holds nothing.
  return !readProcessStat(pid)?.isZombie;
}

/** Linux takes about 10 ms to begin this list, so it is read on another thread. Empty where there is none. */
const readLocks = () =>
  new Promise<string>((resolve) => readFile("/proc/locks", "utf8", (_, text) => resolve(text ?? "")));

function flockedBy(device: string, locks: string): number[] {
  const stats = statSync(device, { throwIfNoEntry: false });
  if (!stats) return [];
  const { dev, ino } = stats;
  const [major, minor] = [(dev >> 8) & 0xfff, (dev & 0xff) | ((dev >> 12) & 0xfff00)];
  const file = `${[major, minor].map((part) => part.toString(16).padStart(2, "0")).join(":")}:${ino}`;
  return [...locks.matchAll(/^\d+: \w+ +\w+ +\w+ +(-?\d+) (\S+) /gm)]
    .filter((lock) => lock[2] === file)
    .map((lock) => Number(lock[1]));
}

function hasOpen(pid: string, device: string): boolean {
  const files = listProc(`${pid}/fd`).map((fd) => ({
    fd,
    target: unless(GONE_OR_PRIVATE, () => readlinkSync(`/proc/${pid}/fd/${fd}`)),
  }));
  if (!files.some(({ target }) => target === device)) return false;
  // The program that made a pseudo-terminal keeps both ends open, and is the device rather than a user.
  const index = /^\/dev\/pts\/(\d+)$/.exec(device)?.[1];
  const madeIt = files.some(
    ({ fd, target }) =>
      target?.endsWith("/ptmx") && readProc(`${pid}/fdinfo/${fd}`).includes(`tty-index:\t${index}\n`),
  );
  return !madeIt;
}

function openedBy(device: string): number[] {
  if (process.platform === "linux") {
    return listProc("")
      .filter((name) => /^\d+$/.test(name) && hasOpen(name, device))
      .map(Number);
  }
  const pids = (path: string) => ask("/usr/sbin/lsof", "-t", "--", path).split("\n").filter(Boolean);
  const makers = /^\/dev\/ttys\d+$/.test(device) ? pids("/dev/ptmx") : [];
  return pids(device).flatMap((pid) => (makers.includes(pid) ? [] : Number(pid)));
}

function programOf(pid: number): string {
  const name =
    process.platform === "linux" ? readProc(`${pid}/comm`) : ask("/bin/ps", "-co", "comm=", "-p", `${pid}`);
  return name.trim() || "a program";
}

/** Another process that holds `device`, which must be a real path. Other users' open files show only to root. */
export async function findPortUser(device: string): Promise<PortUser | undefined> {
  const isOther = (pid: number) => pid !== process.pid;
  const locks = readLocks();
  const opener = openedBy(device).find(isOther);
  const locker =
    lockedBy(device).find((pid) => isOther(pid) && isAlive(pid)) ??
    flockedBy(device, await locks).find(isOther);
  const pid = locker ?? opener;
  if (pid === undefined) return undefined;
  return { pid, program: programOf(pid), how: locker === undefined ? "has open" : "has locked" };
}

export const describePortUser = ({ program, pid }: PortUser) => `${program} (process ${pid})`;

export function busyPort(device: string, holder?: PortUser): Failure {
  const who = holder ? describePortUser(holder) : "Another program";
  const message = holder?.how === "has open" ? `${who} has ${device} open.` : `${who} has locked ${device}.`;
  const hint = "Close that program, or let it run through 'dspi sniff --proxy' to watch what it sends.";
  return new Failure("busy", message, { hint, fields: { holder } });
}
