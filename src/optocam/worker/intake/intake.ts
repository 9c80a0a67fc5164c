import { existsSync } from "node:fs";
import type { Photo, ScanOptions } from "../../photos/scan.ts";
import { reportUnreadable } from "../../queue/unreadable.ts";
import type { RunTotals } from "../totals.ts";
import { type FeedOptions, type FeedResult, feed } from "./feeder.ts";
import type { Scanner } from "./scanner.ts";

interface Parts extends Omit<FeedOptions, "onOffered" | "onInQueue" | "watchRoom" | "isWholeFolder"> {
  totals: RunTotals;
  isEndless: boolean;
  /** Aborts when the session takes no more work. */
  signal: AbortSignal;
  onQueued(): void;
  /** A feed has ended or begun to wait. */
  onChange(): void;
  onFailure(error: unknown): void;
}

/** A page of photos that is woken is sent to Redis again, so one is woken for each this many free places. */
const ROOM_PER_PAGE = 100;

/** A session's feeds, which wait for its commits when the backlog is full. */
export class Intake {
  /** Photos that changed after they were queued, and could not be queued again yet. */
  stillChanging = 0;
  /** The latest scan ran to its end, and left no photo in the folder for lack of room. */
  hasQueuedFolder = false;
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
    options: Pick<FeedOptions, "signal" | "isWholeFolder"> = {},
  ): Promise<FeedResult | undefined> {
    const { totals, onQueued, onChange, onFailure } = this.parts;
    this.feeds++;
    try {
      return await feed(photos, {
        ...this.parts,
        ...options,
        // Claim after the other pages of this turn have been sent too, so that the first claim is a full one.
        onOffered: () => setImmediate(onQueued),
        onInQueue(photo, isNew) {
          totals.photoQueued(photo.size, isNew);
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
    { onFolder, ...options }: Pick<FeedOptions, "signal"> & Pick<ScanOptions, "onFolder">,
  ): Promise<FeedResult | undefined> {
    this.feeds++;
    const fed = await this.feed(scanner.photos(onFolder), { ...options, isWholeFolder: true });
    this.hasQueuedFolder = fed?.heldBack === 0 && !options.signal?.aborted;
    if (fed) scanner.notQueued = fed.unfinished + fed.heldBack;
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
    if (!fed || fed.unfinished + fed.heldBack > 0) this.stillChanging++;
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
