import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Failure } from "../../core/failure.ts";
import { isRunning, pidOf, processTag } from "./process.ts";
import { inState, makeStateFolder, shortHash, statePath } from "./state.ts";

/**
 * Runs `step` while no other process on this machine holds `name`. Each contender leaves a file named
 * after itself and then looks for others, so two never both win and a killed one blocks nobody.
 */
export async function withLock<T>(name: string, waitMs: number, step: () => T | Promise<T>): Promise<T> {
  const folder = makeStateFolder(statePath("locks"));
  const prefix = `${shortHash(name)}.`;
  const own = join(folder, prefix + processTag());
  const findRival = () => {
    writeFileSync(own, "");
    for (const file of readdirSync(folder)) {
      if (!file.startsWith(prefix) || join(folder, file) === own) continue;
      if (isRunning(file.slice(prefix.length))) return pidOf(file.slice(prefix.length));
      rmSync(join(folder, file), { force: true });
    }
    return undefined;
  };
  for (const deadline = performance.now() + waitMs; ; await sleep(5 + Math.random() * 20)) {
    try {
      const rival = inState(folder, findRival);
      if (rival === undefined) return await step();
      if (performance.now() < deadline) continue;
      throw new Failure("busy", `Process ${rival} is already ${name}.`, { hint: "Let it finish." });
    } finally {
      rmSync(own, { force: true });
    }
  }
}
