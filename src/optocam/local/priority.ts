import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { getPriority, setPriority } from "node:os";
import { unless } from "../../core/errno.ts";

const AUTOGROUP = "/proc/self/autogroup";
const UNAVAILABLE = ["ENOENT", "ESRCH", "EACCES", "EPERM", "EAGAIN", "EINVAL", "EROFS"];
/** Programs that only wait for the command that they run. */
const WRAPPER = /^(sh|ash|dash|bash|zsh|flock|timeout|chronic)$/;

/** proc(5): the name is in brackets, and may hold anything. */
function processAt(pid: number) {
  const stat = unless(UNAVAILABLE, () => readFileSync(`/proc/${pid}/stat`, "latin1")) ?? "";
  const [, name = "", parent, session, terminal] = /\((.*)\) \S (\d+) \d+ (\d+) (-?\d+) /s.exec(stat) ?? [];
  return { name, parent: Number(parent), session: Number(session), hasTerminal: terminal !== "0" };
}

/** Whether the session holds nothing but us, and the `sh -c` or `flock` through which cron started us. */
function isSessionOurs(): boolean {
  const { session, parent, hasTerminal } = processAt(process.pid);
  if (session === process.pid) return true;
  if (hasTerminal) return false;
  const ours = [process.pid];
  for (let pid = parent; !ours.includes(session); pid = processAt(pid).parent) {
    if (!WRAPPER.test(processAt(pid).name)) return false;
    ours.push(pid);
  }
  const others = readdirSync("/proc").map(Number);
  return others.every((pid) => !pid || ours.includes(pid) || processAt(pid).session !== session);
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
    // The shell may go on to start the camera's program.
    process.once("exit", () => unless(UNAVAILABLE, () => writeFileSync(AUTOGROUP, String(before))));
  });
}
