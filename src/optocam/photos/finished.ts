import { existsSync } from "node:fs";
import { errorCode } from "../../core/errno.ts";
import { readState, shortHash, writeState } from "../local/state.ts";
import { isVideoName } from "./file-types.ts";
import { FileChanged, lookAt } from "./reading.ts";
import type { Photo } from "./scan.ts";
import { isOpenForWriting } from "./writers.ts";

type Looks = Record<string, { fingerprint: string; at: number }>;

/** Decides whether the camera, which writes in place, has finished with a file. */
export class Readiness {
  private readonly file: string;
  /** When each file with a date in the future was first seen as it is now. */
  private looks: Looks | undefined;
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
      if (lookAt(photo, { mayBeGrowing: true }) === "whole") return true;
    } catch (error) {
      // An unreadable file goes on, so that its upload can fail with the reason.
      return !(error instanceof FileChanged);
    }
    const isStill = isOld || (age < 0 && this.stillFor(photo) >= this.settleMs);
    return isStill && !(isVideoName(photo.path) && isOpenForWriting(photo.path));
  }

  /** Keeps the looks for the next run, except those at files that have gone. */
  save(): void {
    if (!this.isDirty) return;
    const looks = Object.entries(this.looks ?? {}).filter(([path]) => existsSync(path));
    this.isDirty = false;
    try {
      writeState(this.file, { looks: Object.fromEntries(looks) });
    } catch (error) {
      // On a full card these files wait a little longer, so that the others can go and make room.
      if (errorCode((error as Error).cause) !== "ENOSPC") throw error;
    }
  }

  private stillFor({ path, fingerprint }: Photo): number {
    this.looks ??= readState<{ looks: Looks }>(this.file)?.looks ?? {};
    const look = this.looks[path];
    if (look?.fingerprint === fingerprint && look.at <= Date.now()) return Date.now() - look.at;
    this.looks[path] = { fingerprint, at: Date.now() };
    this.isDirty = true;
    return 0;
  }
}
