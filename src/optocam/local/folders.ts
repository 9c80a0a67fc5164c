// The folders that this machine syncs, and when each last had nothing left to send.
import { existsSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { homeFolder, settingsOf } from "../../core/settings.ts";
import { inState, shortHash, statePath, writeState } from "./state.ts";

export const defaultFolder = () => settingsOf("optocam").OPTOCAM_DIR ?? join(homeFolder(), "photos");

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

/** When the folder last had nothing left to send, or 0. */
export const caughtUpAt = (folder: string) =>
  statSync(statePath(fileOf(folder)), { throwIfNoEntry: false })?.mtimeMs ?? 0;
