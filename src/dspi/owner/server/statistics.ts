import type { Outcome } from "../../../core/failure.ts";
import { WIRE_FAULTS, type WireFault } from "../../link/link.ts";

/** What an owner has counted since it started. */
export class Statistics {
  readonly outcomes: Partial<Record<Outcome, number>> = {};
  readonly faults = Object.fromEntries(Object.keys(WIRE_FAULTS).map((kind) => [kind, 0])) as Record<
    WireFault,
    number
  >;
  readonly waits = { count: 0, total_ms: 0, max_ms: 0 };
  merged = 0;

  waited(ms: number): void {
    this.waits.count++;
    this.waits.total_ms += ms;
    this.waits.max_ms = Math.max(this.waits.max_ms, ms);
  }

  ended(outcome: Outcome): void {
    this.outcomes[outcome] = (this.outcomes[outcome] ?? 0) + 1;
  }
}
