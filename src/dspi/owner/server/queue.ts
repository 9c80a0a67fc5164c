import { Failure } from "../../../core/failure.ts";
import type { TraceFields } from "../../../core/trace.ts";
import { type JobMessage, PRIORITIES, type Priority } from "../messages.ts";

/** A queued job, with the callbacks that reach its client. */
export interface Ticket {
  readonly job: JobMessage;
  readonly queuedAt: number;
  trace(layer: string, event: string, fields?: TraceFields): void;
  /** Tells the caller that a change is about to begin. False if the caller is not there to hear it. */
  announce(): Promise<boolean>;
  finish(result: object | Failure): void;
}

/** Waiting jobs, first come first served within a priority. Each leaves once: by `take` or by `withdraw`. */
export class JobQueue {
  private readonly byPriority: Record<Priority, Map<Ticket, NodeJS.Timeout>> = {
    high: new Map(),
    normal: new Map(),
    low: new Map(),
  };

  constructor(readonly limit: number) {}

  get depth(): number {
    return this.byPriority.high.size + this.byPriority.normal.size + this.byPriority.low.size;
  }

  add(ticket: Ticket): void {
    const { priority, waitMs } = ticket.job;
    if (this.depth >= this.limit) {
      const hint = "Try again shortly, or start the owner with a larger DSPI_QUEUE.";
      ticket.finish(
        new Failure("busy", `The queue is full (${this.limit} jobs).`, {
          hint,
          fields: { reason: "queue_full" },
        }),
      );
      return;
    }
    ticket.trace("queue", "queued", { job: ticket.job.kind, ahead: this.depth, priority });
    const giveUp = () => {
      const hint = "'dspi owner status' shows what is ahead of it. --wait allows longer.";
      this.withdraw(
        ticket,
        new Failure("timeout", `The job was still waiting after ${waitMs} ms, and did not run.`, {
          hint,
          fields: { reason: "waited_too_long" },
        }),
      );
    };
    this.byPriority[priority].set(ticket, setTimeout(giveUp, waitMs));
  }

  /** The waiting jobs in the order in which they would run. */
  *waiting(): Generator<Ticket> {
    for (const priority of PRIORITIES) yield* this.byPriority[priority].keys();
  }

  has(ticket: Ticket): boolean {
    return this.byPriority[ticket.job.priority].has(ticket);
  }

  /** Removes a job. Gives false if it was no longer waiting. */
  take(ticket: Ticket): boolean {
    const tickets = this.byPriority[ticket.job.priority];
    clearTimeout(tickets.get(ticket));
    return tickets.delete(ticket);
  }

  withdraw(ticket: Ticket, why: Failure): void {
    if (this.take(ticket)) ticket.finish(why);
  }

  withdrawAll(why: Failure): void {
    for (const ticket of [...this.waiting()]) this.withdraw(ticket, why);
  }
}
