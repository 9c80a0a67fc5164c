import { closeSync, openSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { unless } from "../../core/errno.ts";
import { Failure } from "../../core/failure.ts";
import { poll } from "../../core/wait.ts";
import { isRunning, pidOf, processTag } from "./process.ts";
import { inState, makeStateFolder, shortHash, statePath } from "./state.ts";

/** The ID of a running process that has a file for this lock, other than `own`. Removes the files of dead ones. */
function findOtherHolder(folder: string, prefix: string, own: string): number | undefined {
  for (const file of readdirSync(folder)) {
    if (!file.startsWith(prefix) || join(folder, file) === own) continue;
    if (isRunning(file.slice(prefix.length))) return pidOf(file.slice(prefix.length));
    rmSync(join(folder, file), { force: true });
  }
  return undefined;
}

/**
 * Runs `step` while nobody else on this machine holds `name`. Each contender creates a file named after its
 * process and then looks for others, so two never both win and a killed one blocks nobody.
 */
export async function withLock<T>(name: string, waitMs: number, step: () => T | Promise<T>): Promise<T> {
  const folder = makeStateFolder(statePath("locks"));
  const prefix = `${shortHash(name)}.`;
  const own = join(folder, prefix + processTag());
  let holder: number | undefined;
  const tryLock = () => {
    holder = process.pid;
    // The file exists already if another call in this process holds the lock.
    const fd = unless(["EEXIST"], () => openSync(own, "wx"));
    if (fd === undefined) return false;
    try {
      closeSync(fd);
      holder = findOtherHolder(folder, prefix, own);
      return holder === undefined;
    } finally {
      if (holder !== undefined) rmSync(own, { force: true });
    }
  };
  // The pause varies, so that two contenders do not keep meeting.
  const everyMs = () => 5 + Math.random() * 20;
  if (!(await poll(() => inState(folder, tryLock), { everyMs, forMs: waitMs })))
    throw new Failure("busy", `Process ${holder} is already ${name}.`, { hint: "Let it finish." });
  try {
    return await step();
  } finally {
    rmSync(own, { force: true });
  }
}
