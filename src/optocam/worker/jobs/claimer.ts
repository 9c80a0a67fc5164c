import { isGone } from "../../local/camera.ts";
import { type ClaimRequest, claim, claimSmallest, takeOver } from "../../queue/claim.ts";
import type { StreamEntry } from "../../queue/entries.ts";
import { consumers } from "../../queue/fleet.ts";
import { list, type Queue } from "../../queue/script.ts";
import type { Log, WorkerSettings } from "../settings.ts";

/** Fresh photos that one claim may take ahead of older entries. */
const MAX_FRESH = 4;
const TAKEOVER_EVERY_MS = 2000;

export type Capacity = Pick<ClaimRequest, "count" | "bytes">;

export interface ClaimResult {
  entries: StreamEntry[];
  now: number;
}

/** One walk through the pending list, a page at a time. */
interface Takeover {
  cursor?: string | undefined;
  /** Consumers whose process has ended. */
  gone?: string[];
  examined: number;
  /** A claim stopped at an entry that was moved to the back, and must be repeated after this takeover. */
  isBlockingClaims?: boolean;
}

interface Parts {
  queue: Queue;
  consumer: string;
  settings: WorkerSettings;
  isEndless: boolean;
  log: Log;
}

/** Finds work in two places: new entries in the stream, and abandoned or due ones in the pending list. */
export class Claimer {
  /** The stream may hold entries that nobody has claimed. */
  mayHaveMore = true;
  /** A fresh photo may be behind more entries than there is room for. */
  mayHaveFresh = true;
  private takeover: Takeover | undefined = { examined: 0 };
  private nextTakeoverAt = 0;

  constructor(private readonly parts: Parts) {}

  get isTakingOver(): boolean {
    return this.takeover !== undefined;
  }

  expectMore(): void {
    this.mayHaveMore = this.mayHaveFresh = true;
  }

  startTakeoverIfDue(): void {
    if (performance.now() >= this.nextTakeoverAt) this.takeover ??= { examined: 0 };
  }

  async claim(room: Capacity, newerThan: number): Promise<ClaimResult> {
    const { queue, consumer, settings } = this.parts;
    this.mayHaveMore = this.mayHaveFresh = false;
    const found = await claim(queue, {
      consumer,
      lane: settings.lane,
      ...room,
      maxFresh: MAX_FRESH,
      newerThan,
      isTakingOver: this.isTakingOver,
    });
    if (found.awaitsTakeover && this.takeover) this.takeover.isBlockingClaims = true;
    else this.mayHaveMore ||= found.hasMore || found.awaitsTakeover;
    return { entries: list(found.entries), now: found.now };
  }

  async claimSmallest(room: Capacity, smallerThan: number): Promise<ClaimResult> {
    const { queue, consumer, settings } = this.parts;
    const { lane, folder } = settings;
    const found = await claimSmallest(queue, { consumer, lane, folder, ...room, smallerThan });
    return { entries: list(found.entries), now: found.now };
  }

  async takeOver(room: Capacity): Promise<ClaimResult> {
    const { queue, consumer, settings, isEndless, log } = this.parts;
    const { lane, minIdleMs, folder, camera } = settings;
    const { takeover = { examined: 0 } } = this;
    takeover.gone ??= (await consumers(queue)).filter((name) => isGone(camera, name));
    const { cursor, gone } = takeover;
    const request = { consumer, lane, ...room, cursor, gone, minIdleMs, folder, includeOwn: isEndless };
    const found = await takeOver(queue, request);
    for (const entry_id of list(found.deleted)) {
      log("info", "cleared", { entry_id, consumer, reason: "the entry was deleted from the stream" });
    }
    takeover.cursor = found.next;
    takeover.examined += found.examined;
    if (!found.next) {
      this.takeover = undefined;
      this.mayHaveMore ||= takeover.isBlockingClaims ?? false;
      // A millisecond more for each entry, so that a long list is walked less often.
      this.nextTakeoverAt = performance.now() + TAKEOVER_EVERY_MS + takeover.examined;
    }
    return { entries: list(found.entries).map((entry) => ({ ...entry, mayBeStored: true })), now: found.now };
  }
}
