import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { getPriority, setPriority } from "node:os";
import { unless } from "../../cli/outcome.ts";

/** Lets the camera's own program go first. */
export function standBack(nice: number): void {
  // Linux keeps a priority for each thread, and derives their disk priority from it.
  const threads = unless(["ENOENT"], () => readdirSync("/proc/self/task").map(Number)) ?? [0];
  for (const thread of threads)
    unless(["ERR_SYSTEM_ERROR"], () => getPriority(thread) < nice && setPriority(thread, nice));

  // It also shares the processor equally between sessions, whatever their members' priority. A cron job has
  // a session to itself, which can stand back as a whole. Any other session is not ours to change.
  unless(["ENOENT", "EACCES", "EPERM", "EAGAIN", "EINVAL", "EROFS"], () => {
    const session = readFileSync("/proc/self/stat", "latin1").split(") ").at(-1)?.split(" ")[3];
    if (nice > 0 && Number(session) === process.pid) writeFileSync("/proc/self/autogroup", String(nice));
  });
}
