// The folders that this machine syncs, and when each last had nothing left to send.
import { existsSync, statSync, utimesSync } from "node:fs";
import type { PhotoFilter } from "../photos/filter.ts";
import { scan } from "../photos/scan.ts";
import { inState, shortHash, statePath, writeState } from "./state.ts";

const fileOf = (folder: string) => `folders/${shortHash(folder)}.json`;

export const isSyncedHere = (folder: string) => existsSync(statePath(fileOf(folder)));

/** The time is kept as the file's date, which spares the card a write and an fsync every minute. */
export function noteCaughtUp(folder: string, at: Date): void {
  const path = statePath(fileOf(folder));
  inState(path, () => utimesSync(path, at, at));
}

export function noteFolder(folder: string): void {
  if (isSyncedHere(folder)) return;
  writeState(fileOf(folder), { folder });
  noteCaughtUp(folder, new Date(0));
}

/** How long the oldest photo that may not be stored yet has waited. Needs neither Redis nor the store. */
export function waitedMs(folder: string, filter?: PhotoFilter): number {
  const caughtUp = statSync(statePath(fileOf(folder)), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const now = Date.now();
  let oldest = now;
  for (const { ctimeMs } of scan(folder, { filter, onProblem() {} })) {
    if (ctimeMs > caughtUp || caughtUp > now) oldest = Math.min(oldest, ctimeMs);
  }
  return now - oldest;
}
