// Which upload goes next: the lanes decide, except that a file which is slow to send waits for much smaller ones.
// A short spell of link then finishes something.
import { KEPT_BYTES } from "../../photos/reading.ts";
import type { Upload } from "../jobs/job.ts";
import type { Window } from "../window.ts";
import { keepsBeingCutOff } from "./cut-offs.ts";
import { Lanes } from "./lanes.ts";

/** Puts a file that keeps being cut off behind others of its own size, but not behind much larger ones. */
const CUT_OFF_PENALTY = 4;

/** As in claim-smallest.lua. */
const rankOf = ({ entry }: Upload) => entry.photo.size * (keepsBeingCutOff(entry) ? CUT_OFF_PENALTY : 1);

export class SendOrder {
  readonly lanes = new Lanes();
  /** The search of the stream for smaller files than the next one. It holds until an upload starts. */
  private readonly search = { isDue: true, isUnderWay: false };

  constructor(private readonly window: Window) {}

  /** Takes the upload whose turn it is, or else the other lane's, if it `fits`. */
  take(fits: (job: Upload) => boolean): Upload | undefined {
    for (const head of this.lanes.heads()) {
      const job = this.smallestBefore(head) ?? head;
      const { isDue, isUnderWay } = this.search;
      if ((isDue || isUnderWay) && job === head && this.overtakenBelow(head) > 0) return undefined;
      if (!fits(job)) continue;
      this.searchAgain();
      return this.lanes.take(job);
    }
    return undefined;
  }

  /** Runs `claimSmaller` if an upload waits for that. It must add what it finds to the lanes. */
  startSearch(claimSmaller: (size: number) => Promise<unknown>): Promise<void> | undefined {
    const { search } = this;
    if (!search.isDue || search.isUnderWay) return undefined;
    const head = this.lanes.heads().find((job) => this.overtakenBelow(job) > 0 && !this.smallestBefore(job));
    if (!head) return undefined;
    search.isDue = false;
    search.isUnderWay = true;
    return claimSmaller(this.overtakenBelow(head)).then(() => {
      search.isUnderWay = false;
    });
  }

  searchAgain(): void {
    this.search.isDue = true;
  }

  /** A file that the link carries in a moment waits for no other, and neither does a fresh photo. */
  private overtakenBelow(job: Upload): number {
    const rank = rankOf(job);
    return rank <= this.window.size || (job.entry.isFresh && rank <= KEPT_BYTES) ? 0 : rank / 2;
  }

  private smallestBefore(head: Upload): Upload | undefined {
    let limit = this.overtakenBelow(head);
    let smallest: Upload | undefined;
    for (const job of limit > 0 ? this.lanes.all() : []) {
      if (rankOf(job) < limit) [smallest, limit] = [job, rankOf(job)];
    }
    return smallest;
  }
}
