// Turns a series of polls into two events: the link was lost, and it is back.
import { uptimeMs } from "../../core/clock.ts";
import { Failure } from "../../core/failure.ts";
import { withoutPasswords } from "../../core/text.ts";
import { eventAt } from "./events.ts";

/** The poll never left the owner's queue, so it says nothing about the link. */
export const wasNotRun = ({ outcome, reason }: Failure) =>
  outcome === "cancelled" || reason === "waited_too_long" || reason === "queue_full";

/** Gives the failure of a poll that may succeed later, and throws any other error. */
export function transientFailure(error: unknown): Failure {
  if (error instanceof Failure && error.outcome !== "invalid") return error;
  throw error;
}

export class Outage {
  private lostAt: number | undefined;

  /** 0 while the link is up. */
  get downMs(): number {
    return this.lostAt === undefined ? 0 : Math.round(uptimeMs() - this.lostAt);
  }

  /** Gives an event only for the first failure in a row. `time` is when the poll began. */
  lost(message: string, time = Date.now()) {
    if (this.lostAt !== undefined) return undefined;
    this.lostAt = uptimeMs() - Math.max(0, Date.now() - time);
    return eventAt(time, { event: "link_lost", message: withoutPasswords(message) });
  }

  /** Gives an event only if the link was down. */
  back() {
    if (this.lostAt === undefined) return undefined;
    const down_ms = this.downMs;
    this.lostAt = undefined;
    return eventAt(Date.now(), { event: "link_back", down_ms });
  }
}
