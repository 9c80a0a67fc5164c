import { caughtUpAt } from "../local/folders.ts";
import type { PhotoFilter } from "./filter.ts";
import { scan } from "./scan.ts";

/** How long the oldest photo that may not be stored yet has waited. Needs neither Redis nor the store. */
export function waitedMs(folder: string, filter?: PhotoFilter): number {
  const caughtUp = caughtUpAt(folder);
  const now = Date.now();
  let oldest = now;
  for (const { ctimeMs } of scan(folder, { filter, onProblem() {} })) {
    if (ctimeMs > caughtUp || caughtUp > now) oldest = Math.min(oldest, ctimeMs);
  }
  return now - oldest;
}
