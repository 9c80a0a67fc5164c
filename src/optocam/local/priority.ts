import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { getPriority, setPriority } from "node:os";
import { unless } from "../../core/errno.ts";
import { readProcessStat } from "../../core/process-stat.ts";

const AUTOGROUP = "/proc/self/autogroup";
const UNAVAILABLE = ["ENOENT", "ESRCH", "EACCES", "EPERM", "EAGAIN", "EINVAL", "EROFS"];
/** Programs that only wait for the command that they run. */
const WRAPPER = /^(sh|ash|dash|bash|zsh|flock|timeout|chronic)$/;

/** Whether the session holds nothing but us, and the `sh -c` or `flock` through which cron started us. */
function isSessionOurs(): boolean {
  const own = readProcessStat(process.pid);
  if (own?.session === process.pid) return true;
  if (!own || own.hasTerminal) return false;
  const { session } = own;
  const ours = [process.pid];
  for (let pid = own.parent; !ours.includes(session); ) {
    const ancestor = readProcessStat(pid);
    if (!ancestor || !WRAPPER.test(ancestor.name)) return false;
    ours.push(pid);
    pid = ancestor.parent;
  }
  const others = readdirSync("/proc").map(Number);
  return others.every((pid) => !pid || ours.includes(pid) || readProcessStat(pid)?.session !== session);
}

/** Lets the camera's own program go first. */
export function lowerPriority(nice: number): void {
  // Linux keeps a priority for each thread, and derives their disk priority from it.
  const threads = unless(["ENOENT"], () => readdirSync("/proc/self/task").map(Number)) ?? [0];
  for (const thread of threads)
    unless(["ERR_SYSTEM_ERROR"], () => getPriority(thread) < nice && setPriority(thread, nice));

  // It also shares the processor equally between sessions, whatever their members' priority. A cron job has
  // a session to itself, whose priority can be lowered as a whole. Any other session is not ours to change.
  unless(UNAVAILABLE, () => {
    const before = Number(readFileSync(AUTOGROUP, "latin1").split(" ").at(-1));
    if (!(nice > before && isSessionOurs())) return;
    writeFileSync(AUTOGROUP, String(nice));
    // Restore it at exit, since the shell that shares this session may go on to start the camera's program.
    process.once("exit", () => unless(UNAVAILABLE, () => writeFileSync(AUTOGROUP, String(before))));
  });
}
