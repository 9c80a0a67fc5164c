import { pause } from "../../../core/wait.ts";
import type { StallGuard } from "../../stores/stall.ts";
import { PhotoRefused, type Store, StoreFault } from "../../stores/store.ts";
import type { StoreBackoff } from "./store-backoff.ts";

/** A spell of link may be short, so the first tries follow closely. Hours out of range should cost little. */
const pauseAfter = (waitedMs: number) => Math.min(Math.max(waitedMs / 60, 500), 15_000);

interface Parts {
  store: Store;
  guard: StallGuard;
  backoff: StoreBackoff;
  /** Aborts when the session takes no more work. */
  signal: AbortSignal;
  /** Keep looking for as long as the link is down. */
  waitsForLink: boolean;
}

/** Resolves once the store answers. Claiming before that would write every entry to the card twice, for nothing. */
export async function waitForStore({ store, guard, backoff, signal, waitsForLink }: Parts): Promise<void> {
  const began = performance.now();
  while (!signal.aborted) {
    backoff.checkPause(store.label);
    if (backoff.isPaused) await pause(backoff.remainingMs, signal);
    try {
      await guard.run((transfer) => store.reach(transfer));
      return backoff.noteSuccess();
    } catch (fault) {
      // It has answered. The uploads will show whose fault the refusal is.
      if (fault instanceof PhotoRefused) return;
      if (!(fault instanceof StoreFault)) throw fault;
      if (waitsForLink && fault.isLinkFault) await pause(pauseAfter(performance.now() - began), signal);
      else if (backoff.noteFault(fault, true) === undefined) throw fault;
    }
  }
}
