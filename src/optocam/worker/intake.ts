import type { Photo } from "../photos/scan.ts";
import { type Fed, type Feeding, feed } from "./feeder.ts";
import type { Tally } from "./job.ts";

interface Parts extends Omit<Feeding, "onInLine" | "watchRoom" | "isWholeFolder"> {
  tally: Tally;
  isEndless: boolean;
  /** Aborts when the session takes no more work. */
  signal: AbortSignal;
  onQueued(): void;
  /** A feed has ended or begun to wait. */
  onChange(): void;
  onFailure(error: unknown): void;
}

/** A session's feeds, which wait for its commits when the backlog is full. */
export class Intake {
  /** Photos that changed under us and could not be queued again yet. */
  unsettled = 0;
  private feeds = 0;
  private timesRoomWasMade = 0;
  private readonly awaitingRoom: ((hasRoom: boolean) => void)[] = [];
  private readonly requeued = new Set<string>();

  constructor(private readonly parts: Parts) {
    parts.signal.addEventListener("abort", () => this.tellRoom(false));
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

  /** Wakes the waiting feeds, either to try again or to give up. */
  tellRoom(hasRoom: boolean): void {
    if (hasRoom) this.timesRoomWasMade++;
    for (const resolve of this.awaitingRoom.splice(0)) resolve(hasRoom);
  }

  private watchRoom(): () => Promise<boolean> {
    const before = this.timesRoomWasMade;
    return async () => {
      if (this.parts.signal.aborted) return false;
      if (this.timesRoomWasMade > before) return true;
      queueMicrotask(this.parts.onChange);
      return new Promise((resolve) => this.awaitingRoom.push(resolve));
    };
  }
}
