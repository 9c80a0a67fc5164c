import type { Capacity } from "./jobs/claimer.ts";

const MIB = 1024 * 1024;
/** Bounds the memory that transfers hold. */
const MOST_BYTES_IN_FLIGHT = 16 * MIB;
const MOST_CLAIMED = 2000;
/** Few enough for a poor link to Redis to carry in one command. */
export const SAFE_CLAIMED = 128;
const ROUND_MS = 2000;
/** A claim is only one of the exchanges that an entry costs, and says little of the uplink. */
const CLAIMS_PER_ROUND = 8;
const WINDOW_MS = 1000;
/** Allowances for the first window, before the link's speed is known. */
const FIRST = { bytesInFlight: 3 * MIB, claimedBytes: 24 * MIB, claimed: 512 };

/** How many entries fit in a round, if `count` of them took `ms`. */
export const fitting = (count: number, ms: number) =>
  Math.min(Math.max(Math.round((count * ROUND_MS) / ms), SAFE_CLAIMED), MOST_CLAIMED);

/** Sizes claims and transfers to a second or two of the link's work, so that acknowledgements keep coming. */
export class Pace {
  private current = { bytes: 0, photos: 0, busyMs: 0 };
  private previous: typeof this.current | undefined;
  /** Windows leave out the time spent waiting for Redis. A round, which lasts for `allowed` photos, counts it. */
  private round = { allowed: SAFE_CLAIMED, photos: 0, began: performance.now() };
  /** A commit sends ten times the bytes of a claim and its locks, so only a commit shows a narrow uplink. */
  private committable: number | undefined;

  constructor(
    private readonly concurrency: number,
    private readonly limit = Number.POSITIVE_INFINITY,
  ) {}

  moved(bytes: number, photos = 0): void {
    this.current.bytes += bytes;
    this.current.photos += photos;
    this.round.photos += photos;
    if (this.round.photos < this.round.allowed) return;
    const now = performance.now();
    this.round = { allowed: fitting(this.round.photos, now - this.round.began), photos: 0, began: now };
  }

  /** A quick first claim lets the next one go at once, rather than after a whole round. */
  claimed(count: number, ms: number): void {
    if (this.committable !== undefined) return;
    this.round.allowed = Math.max(this.round.allowed, fitting(count, ms * CLAIMS_PER_ROUND));
  }

  /** A small commit takes a round trip on any link, so it cannot show that one is narrow. */
  committed(count: number, ms: number): void {
    const shown = fitting(count, ms);
    if (count >= SAFE_CLAIMED / 2 || shown > (this.committable ?? MOST_CLAIMED)) this.committable = shown;
  }

  /** Only time spent transferring counts, so an idle worker remembers its link. */
  busyFor(ms: number): void {
    this.current.busyMs += ms;
    if (this.current.busyMs < WINDOW_MS) return;
    this.previous = this.current;
    this.current = { bytes: 0, photos: 0, busyMs: 0 };
  }

  get bytesInFlight(): number {
    return Math.min(MOST_BYTES_IN_FLIGHT, this.recentBytes(FIRST.bytesInFlight));
  }

  /** The most entries to commit at once. */
  get batch(): number {
    return this.committable ?? SAFE_CLAIMED;
  }

  /** What to claim on top of `load`. Waiting for half the room keeps batches large, unless a lane is starved. */
  roomBeside(load: Capacity, isStarved: boolean): Capacity {
    const recent = this.current.photos + (this.previous?.photos ?? FIRST.claimed);
    // Entries in hand pass at the store's speed, so a round made of them alone would say nothing of Redis.
    const count = Math.min(this.round.allowed, this.committable ?? MOST_CLAIMED, this.concurrency + recent);
    const bytes = this.recentBytes(FIRST.claimedBytes);
    if (!isStarved && (load.count >= count / 2 || load.bytes >= bytes / 2)) return { count: 0, bytes: 0 };
    return { count: Math.max(count - load.count, 1), bytes: Math.max(bytes - load.bytes, 1) };
  }

  private recentBytes(first: number): number {
    return this.current.bytes + (this.previous?.bytes ?? Math.min(first, this.limit));
  }
}
