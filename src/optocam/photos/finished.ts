import { existsSync } from "node:fs";
import { errorCode } from "../../core/errno.ts";
import { readState, shortHash, writeState } from "../local/state.ts";
import { isVideoName } from "./file-types.ts";
import { completenessOf, FileChanged } from "./reading.ts";
import type { Photo } from "./scan.ts";
import { isOpenForWriting } from "./writers.ts";

type FirstSeen = Record<string, { fingerprint: string; at: number }>;

/** Decides whether the camera, which writes in place, has finished with a file. */
export class Readiness {
  private readonly file: string;
  /** When each file with a date in the future was first seen as it is now. */
  private firstSeen: FirstSeen | undefined;
  private isDirty = false;

  constructor(
    folder: string,
    private readonly settleMs: number,
  ) {
    this.file = `looks/${shortHash(folder)}.json`;
  }

  isReady(photo: Photo): boolean {
    const age = Date.now() - Math.floor(photo.mtimeMs);
    const isOld = age >= this.settleMs;
    // A time lapse pauses for longer than any sensible wait, but its recorder keeps the file open.
    if (isOld && !isVideoName(photo.path)) return true;
    try {
      if (completenessOf(photo, { mayBeGrowing: true }) === "whole") return true;
    } catch (error) {
      // An unreadable file goes on, so that its upload can fail with the reason.
      return !(error instanceof FileChanged);
    }
    const isSettled = isOld || (age < 0 && this.unchangedForMs(photo) >= this.settleMs);
    return isSettled && !(isVideoName(photo.path) && isOpenForWriting(photo.path));
  }

  /** Saves the first-seen times for the next run, except those of files that have gone. */
  save(): void {
    if (!this.isDirty) return;
    const looks = Object.entries(this.firstSeen ?? {}).filter(([path]) => existsSync(path));
    this.isDirty = false;
    try {
      writeState(this.file, { looks: Object.fromEntries(looks) });
    } catch (error) {
      // On a full card these files wait a little longer, so that the others can go and make room.
      if (errorCode((error as Error).cause) !== "ENOSPC") throw error;
    }
  }

  private unchangedForMs({ path, fingerprint }: Photo): number {
    this.firstSeen ??= readState<{ looks: FirstSeen }>(this.file)?.looks ?? {};
    const seen = this.firstSeen[path];
    if (seen?.fingerprint === fingerprint && seen.at <= Date.now()) return Date.now() - seen.at;
    this.firstSeen[path] = { fingerprint, at: Date.now() };
    this.isDirty = true;
    return 0;
  }
}
