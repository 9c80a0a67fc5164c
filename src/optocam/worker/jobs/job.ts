// A job is a stream entry from its claim until its result is committed.
//
//   claimed ──▶ locked ──▶ sending ──▶ finished ──▶ (committed and forgotten)
//                  ▲         │  │         ▲
//                  └─────────┘  └─▶ refused
//                  store fault
//
// A job can also go from any state straight to `finished`: its entry is bad, its image is locked by someone
// else, another consumer has taken it, or the worker stops.
import type { Photo } from "../../photos/scan.ts";
import type { EntryCommit, EntryResult } from "../../queue/commit.ts";
import type { StreamEntry } from "../../queue/entries.ts";

/** An entry that is well formed, and names a file that this worker may send. */
export interface ValidEntry extends StreamEntry {
  imageId: string;
  photo: Photo;
}

export type JobState =
  /** Waits for the lock on its image. */
  | { name: "claimed" }
  /** Waits in a lane for its turn on the link. */
  | { name: "locked" }
  | { name: "sending"; since: number }
  /** The store refused it. What happens to other photos will show whose fault that is. */
  | { name: "refused" }
  /** Waits for the next commit. */
  | { name: "finished"; result: EntryResult; sendingSince: number };

export interface Job<Entry extends StreamEntry = StreamEntry | ValidEntry> {
  readonly entry: Entry;
  /** Only `JobTable` changes it. */
  readonly state: JobState;
  /** When it reached each state, on Redis's clock, for `optocam trace`. */
  readonly times: EntryCommit["times"];
}

export type Upload = Job<ValidEntry>;

export type FinishedJob = Job & { state: { name: "finished" } };

export const photoOf = ({ entry }: Job) => ("photo" in entry ? entry.photo : undefined);

export const isFinished = (job: Job): job is FinishedJob => job.state.name === "finished";
