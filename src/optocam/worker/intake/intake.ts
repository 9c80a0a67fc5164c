import { existsSync } from "node:fs";
import type { Photo, ScanOptions } from "../../photos/scan.ts";
import { reportUnreadable } from "../../queue/unreadable.ts";
import type { RunTotals } from "../jobs/job.ts";
import { type Fed, type Feeding, feed } from "./feeder.ts";
import type { Scanner } from "./scanner.ts";

interface Parts extends Omit<Feeding, "onOffered" | "onInLine" | "watchRoom" | "isWholeFolder"> {
  tally: RunTotals;
  isEndless: boolean;
  /** Aborts when the session takes no more work. */
  signal: AbortSignal;
  onQueued(): void;
  /** A feed has ended or begun to wait. */
  onChange(): void;
  onFailure(error: unknown): void;
}

/** Each waiting page that is woken crosses the link again, so they are woken as far as there is room. */
const ROOM_PER_PAGE = 100;

/** A session's feeds, which wait for its commits when the backlog is full. */
export class Intake {
  /** Photos that changed under us and could not be queued again yet. */
  unsettled = 0;
  private feeds = 0;
  private timesRoomWasMade = 0;
  private readonly awaitingRoom: (() => void)[] = [];
  private readonly requeued = new Set<string>();

  constructor(private readonly parts: Parts) {
    parts.signal.addEventListener("abort", () => this.wakeAll());
  }

  get isFeeding(): boolean {
    return this.feeds > 0;
  }

  /** Queues photos. Resolves to undefined if that failed, which also ends the session. */
  async feed(
    photos: Iterable<Photo>,
    options: Pick<Feeding, "signal" | "isWholeFolder"> = {},
  ): Promise<Fed | undefined> {
    const { tally, onQueued, onChange, onFailure } = this.parts;
    this.feeds++;
    try {
      return await feed(photos, {
        ...this.parts,
        ...options,
        // After the other pages that go now: a short first page would make for a short first claim.
        onOffered: () => setImmediate(onQueued),
        onInLine(photo, isNew) {
          tally.queued += isNew ? 1 : 0;
          tally.progress.photos++;
          tally.progress.bytes += photo.size;
          onQueued();
        },
        watchRoom: () => this.watchRoom(),
      });
    } catch (error) {
      onFailure(error);
      return undefined;
    } finally {
      this.feeds--;
      onChange();
    }
  }

  /** Queues the whole folder, and records for `status` what the scan could not read. */
  async feedFolder(
    scanner: Scanner,
    { onFolder, ...options }: Pick<Feeding, "signal"> & Pick<ScanOptions, "onFolder">,
  ): Promise<Fed | undefined> {
    this.feeds++;
    const fed = await this.feed(scanner.photos(onFolder), { ...options, isWholeFolder: true });
    if (fed && !options.signal?.aborted) await this.report(scanner).catch(this.parts.onFailure);
    this.feeds--;
    this.parts.onChange();
    return fed;
  }

  private async report({ folder, unreadable: count, firstUnreadable: first }: Scanner): Promise<void> {
    const { queue, isEndless } = this.parts;
    const { unreadableIn = [] } = queue;
    // The usual sync has nothing to report or to withdraw, and saves the round trip.
    if (count === 0 && unreadableIn.length === 0 && !isEndless) return;
    // No scan will withdraw the report of a folder that has gone, such as that of a card which was taken out.
    const gone = unreadableIn.filter((other) => !existsSync(other)).map((other) => [other, false]);
    await reportUnreadable(queue, {
      reports: { ...Object.fromEntries(gone), [folder]: count > 0 && { count, first } },
    });
  }

  /** A sync does this once for each file, so that one that never holds still cannot keep it going. */
  async requeue(photo: Photo): Promise<void> {
    const isRepeat = this.requeued.has(photo.path);
    if (!this.parts.isEndless) this.requeued.add(photo.path);
    const fed = isRepeat ? undefined : await this.feed([photo]);
    if (!fed || fed.unfinished + fed.heldBack > 0) this.unsettled++;
  }

  madeRoom(entries: number): void {
    if (entries > 0) this.timesRoomWasMade++;
    for (const wake of this.awaitingRoom.splice(0, Math.ceil(entries / ROOM_PER_PAGE))) wake();
  }

  /** No more room is coming. A feed tries again if there has been any since it last did, or else gives up. */
  wakeAll(): void {
    for (const wake of this.awaitingRoom.splice(0)) wake();
  }

  private watchRoom(): () => Promise<boolean> {
    const { signal, onChange } = this.parts;
    const before = this.timesRoomWasMade;
    return async () => {
      if (!signal.aborted && this.timesRoomWasMade === before) {
        queueMicrotask(onChange);
        await new Promise<void>((resolve) => this.awaitingRoom.push(resolve));
      }
      return !signal.aborted && this.timesRoomWasMade > before;
    };
  }
}
