import { Failure } from "../../core/failure.ts";
import { workUntil } from "../worker/work.ts";
import { DEFAULTS } from "./defaults.ts";
import { sourceOf } from "./options.ts";
import type { WorkOptions, WorkResult } from "./types.ts";
import { type CommandHooks, withWorkerContext } from "./worker-context.ts";

export async function watchFolder(options: WorkOptions, hooks: CommandHooks = {}): Promise<WorkResult> {
  if (!options?.signal) throw new Failure("invalid", "The option signal is needed, to stop the work with.");
  const from = sourceOf(options);
  const store = (storing: WorkOptions, mayPing?: () => boolean) =>
    storeUntilStopped(storing, { ...hooks, mayPing });
  return from === undefined
    ? store(options)
    : (await import("./fetch.ts")).fetchWhileStoring(from, options, store);
}

function storeUntilStopped(options: WorkOptions, hooks: CommandHooks): Promise<WorkResult> {
  return withWorkerContext(options, hooks, async (context) => {
    const working = workUntil(options.signal, context, options.rescan ?? DEFAULTS.rescan);
    await (context.notifier?.during(working) ?? working);
    const { uploaded, failed, dead, bytes } = context.totals.counts;
    const result = { outcome: "ok", uploaded, failed, dead, bytes } as const;
    context.log("info", "stopped", result);
    return result;
  });
}
