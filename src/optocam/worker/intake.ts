import type { Photo } from "../photos/scan.ts";
import { type Fed, type Feeding, feed } from "./feeder.ts";
import type { Tally } from "./job.ts";

interface Parts extends Omit<Feeding, "onOffered" | "onInLine" | "watchRoom" | "isWholeFolder"> {
  tally: Tally;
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
