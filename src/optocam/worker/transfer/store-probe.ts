// Test files that show whether the store works, before a fault is put down to a photo.
import { KEPT_BYTES } from "../../photos/reading.ts";
import { Stalled, type StallGuard, Stopped } from "../../stores/stall.ts";
import type { Store, StoreFault } from "../../stores/store.ts";

interface Parts {
  store: Store;
  guard: StallGuard;
}

/** nginx answers 500 when its disk is full. */
const mayBeFull = ({ isFull, status }: StoreFault) => isFull || status === 500;

const passesProbe = ({ store, guard }: Parts, size?: number) =>
  guard
    .run((transfer) => store.probe(transfer, size))
    .then(
      () => true,
      (error) => (error instanceof Stalled || error instanceof Stopped ? Promise.reject(error) : false),
    );

/** A test file is held in memory, so it cannot show that there is room for a video. */
export async function takesFileAsLarge(parts: Parts, size: number, fault: StoreFault): Promise<boolean> {
  if (size > KEPT_BYTES && mayBeFull(fault)) return false;
  return passesProbe(parts, Math.min(size, KEPT_BYTES));
}

/** A disk that is too full for a photo of this size may still take a small file. */
export const takesOtherFile = (parts: Parts, size: number, fault: StoreFault) =>
  mayBeFull(fault) ? takesFileAsLarge(parts, size, fault) : passesProbe(parts);
