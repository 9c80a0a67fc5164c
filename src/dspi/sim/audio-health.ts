// The simulated device's fault counters and input lock, and the dropouts that move them.
import type { Cause, CounterName } from "../protocol/health.ts";

export const DROPOUT_CAUSES: Cause[] = ["cable", "host", "clock", "load"];
export const DEFAULT_DROPOUT_MS = 200;

/** What rises once at the start of a dropout. A cable's counters depend on the input. */
const FIRST_SIGNS: Record<Exclude<Cause, "cable">, CounterName[]> = {
  host: ["usb_gaps"],
  clock: ["output_drops"],
  load: ["usb_overruns", "over_budget"],
};
const CABLE_SIGNS: Record<string, CounterName[]> = {
  spdif: ["spdif_lock_losses", "spdif_parity_errors"],
  adat: ["adat_lock_losses", "adat_header_errors"],
  i2s: ["i2s_lock_losses"],
  usb: ["usb_gaps"],
};
const RAN_DRY: CounterName[] = ["output_underruns", "output_starvations", "pair1_starvations"];

export class AudioHealth {
  /** By the names in protocol/health.ts. */
  counts: Partial<Record<CounterName, number>> = {};
  /** Each read of the buffers adds one. */
  sequence = 0;
  private readonly endsAt = new Map<Cause, number>();

  /** `receiver` is `spdif`, `adat`, `i2s` or `usb`. */
  dropOut(cause: Cause, receiver: string, endsAt: number): void {
    const signs = cause === "cable" ? (CABLE_SIGNS[receiver] ?? []) : FIRST_SIGNS[cause];
    for (const name of [...signs, ...RAN_DRY])
      this.counts[name] = Math.min((this.counts[name] ?? 0) + 1, name.endsWith("losses") ? 255 : Infinity);
    this.endsAt.set(cause, endsAt);
  }

  hasDropout(cause: Cause, now: number): boolean {
    return now < (this.endsAt.get(cause) ?? 0);
  }

  /** A receiver's counts begin when its input is selected. */
  resetReceivers(): void {
    for (const name of Object.values(CABLE_SIGNS).flat()) if (name !== "usb_gaps") this.counts[name] = 0;
  }

  endDropouts(): void {
    this.endsAt.clear();
  }
}
