import { type FSWatcher, lstatSync, watch } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../../core/failure.ts";
import { Readiness } from "../../photos/finished.ts";
import { isWanted, photoAt } from "../../photos/scan.ts";
import type { WorkerContext } from "../run-session.ts";
import type { WorkerSession } from "../session.ts";
import type { FeedResult } from "./feeder.ts";

/** Gathers the change events of one photo, so that its file is checked once. */
const GATHER_MS = 20;
const FULL_RESCAN_MS = 2000;
/** Past this many changed names, a scan is cheaper than keeping them. */
const MOST_CHANGES = 5000;

/**
 * Feeds a session from change events, with a periodic scan behind them. There is one watch for each
 * folder: Node's recursive watch and the libraries keep one for each file.
 */
export class FolderWatch {
  private readonly watchers: FSWatcher[] = [];
  /** Paths, with their names below the folder. */
  private readonly changed = new Map<string, string>();
  private readonly readiness: Readiness;
  private scanAt = 0;
  private isScanning = false;
  private isChecking = false;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly context: WorkerContext,
    private readonly session: WorkerSession,
    private readonly rescanMs: number,
  ) {
    this.readiness = new Readiness(context.settings.folder, context.settings.settleMs);
  }

  start(): void {
    this.session.signal.addEventListener("abort", () => {
      clearTimeout(this.timer);
      for (const watcher of this.watchers) watcher.close();
    });
    void this.scan();
  }

  private scanWithin(ms: number): void {
    this.scanAt = Math.min(this.scanAt, performance.now() + ms);
    clearTimeout(this.timer);
    if (this.isScanning || this.session.signal.aborted) return;
    this.timer = setTimeout(() => void this.scan(), Math.max(0, this.scanAt - performance.now()));
  }

  private followUp({ unfinished = 0, heldBack = 0 }: Partial<FeedResult> = {}): void {
    if (unfinished > 0) this.scanWithin(this.context.settings.settleMs + GATHER_MS);
    if (heldBack > 0) this.scanWithin(FULL_RESCAN_MS);
  }

  private async scan(): Promise<void> {
    this.isScanning = true;
    this.scanAt = Number.POSITIVE_INFINITY;
    // A folder may have been replaced, so each scan watches afresh.
    const old = this.watchers.splice(0);
    const onFolder = (path: string, below: string) => this.watch(path, below);
    this.followUp(await this.session.intake.feedFolder(this.context.scanner, { onFolder }));
    for (const watcher of old) watcher.close();
    this.isScanning = false;
    this.scanWithin(this.rescanMs);
  }

  private watch(folder: string, below: string): void {
    if (this.session.signal.aborted) return;
    try {
      const watcher = watch(folder, (_, name) => this.noticed(folder, below, name));
      this.watchers.push(watcher.on("error", () => this.scanWithin(FULL_RESCAN_MS)));
    } catch (error) {
      this.context.log("info", "not_watching", { path: folder, reason: messageOf(error) });
    }
  }

  private noticed(folder: string, below: string, name: string | null): void {
    if (name?.startsWith(".")) return;
    const path = join(folder, name ?? "");
    const isPhoto = name !== null && isWanted(this.context.scanner.filter, name, below + name);
    if (isPhoto && this.changed.size < MOST_CHANGES) {
      this.changed.set(path, below + name);
      if (!this.isChecking) setTimeout(() => void this.checkChanged(), GATHER_MS);
      this.isChecking = true;
    } else if (isPhoto || this.orRescan(() => lstatSync(path, { throwIfNoEntry: false })?.isDirectory())) {
      this.scanWithin(GATHER_MS);
    }
  }

  /** A name that cannot be looked at is left to a scan, which reports it. */
  private orRescan<T>(look: () => T): T | undefined {
    try {
      return look();
    } catch {
      this.scanWithin(FULL_RESCAN_MS);
      return undefined;
    }
  }

  private async checkChanged(): Promise<void> {
    const photos = [...this.changed].flatMap(
      ([path, name]) => this.orRescan(() => photoAt(path, name)) ?? [],
    );
    this.changed.clear();
    // Checked here first, so that a recording in progress costs no round trips.
    const ready = photos.filter((photo) => this.readiness.isReady(photo));
    this.followUp({ unfinished: photos.length - ready.length });
    if (ready.length > 0 && !this.session.signal.aborted)
      this.followUp(await this.session.intake.feed(ready));
    this.isChecking = this.changed.size > 0;
    if (this.isChecking) setTimeout(() => void this.checkChanged(), GATHER_MS);
  }
}
