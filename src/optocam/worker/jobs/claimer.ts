import { isGone } from "../../local/camera.ts";
import { type ClaimRequest, claim, takeOver } from "../../queue/claim.ts";
import type { StreamEntry } from "../../queue/entries.ts";
import { consumers } from "../../queue/fleet.ts";
import { list, type Queue } from "../../queue/script.ts";
import type { Log, WorkerSettings } from "./job.ts";

/** Fresh photos that may leave the line in one claim. */
const JUMPS = 4;
const PASS_EVERY_MS = 2000;

export type Capacity = Pick<ClaimRequest, "count" | "bytes">;

export interface ClaimResult {
  entries: StreamEntry[];
  now: number;
}

interface Pass {
  cursor?: string | undefined;
  gone?: string[];
  examined: number;
  holdsUpLine?: boolean;
}

/** Finds work in two places: the line of new entries, and passes over the pending list. */
export class Claimer {
  /** New entries may be in line. */
  mayHaveMore = true;
  /** A fresh photo may be behind more entries than there is room for. */
  mayHaveFresh = true;
  /** The pass under way. */
  private pass: Pass | undefined = { examined: 0 };
  private nextPassAt = 0;

  constructor(
    private readonly queue: Queue,
    private readonly consumer: string,
    private readonly settings: WorkerSettings,
    private readonly isEndless: boolean,
    private readonly log: Log,
  ) {}

  get isTakingOver(): boolean {
    return this.pass !== undefined;
  }

  expectMore(): void {
    this.mayHaveMore = this.mayHaveFresh = true;
  }

  startPassIfDue(): void {
    if (performance.now() >= this.nextPassAt) this.pass ??= { examined: 0 };
  }

  async claim(room: Capacity, newerThan: number): Promise<ClaimResult> {
    const { consumer, settings } = this;
    this.mayHaveMore = this.mayHaveFresh = false;
    const found = await claim(this.queue, {
      consumer,
      lane: settings.lane,
      ...room,
      maxFresh: JUMPS,
      newerThan,
      isTakingOver: this.isTakingOver,
    });
    if (found.awaitsTakeover && this.pass) this.pass.holdsUpLine = true;
    else this.mayHaveMore ||= found.hasMore || found.awaitsTakeover;
    return { entries: list(found.entries), now: found.now };
  }

  async takeOver(room: Capacity): Promise<ClaimResult> {
    const { queue, consumer, settings, pass = { examined: 0 } } = this;
    const { lane, minIdleMs, folder, camera } = settings;
    pass.gone ??= (await consumers(queue)).filter((name) => isGone(camera, name));
    const { cursor, gone } = pass;
    const found = await takeOver(queue, {
      consumer,
      lane,
      ...room,
      cursor,
      gone,
      minIdleMs,
      folder,
      includeOwn: this.isEndless,
    });
    for (const entry_id of list(found.deleted)) {
      this.log("info", "cleared", { entry_id, consumer, reason: "the entry was deleted from the stream" });
    }
    pass.cursor = found.next;
    pass.examined += found.examined;
    if (!found.next) {
      this.pass = undefined;
      this.mayHaveMore ||= pass.holdsUpLine ?? false;
      // A long list is gone over less often.
      this.nextPassAt = performance.now() + PASS_EVERY_MS + pass.examined;
    }
    return { entries: list(found.entries), now: found.now };
  }
}
