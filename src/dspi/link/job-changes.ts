import { Failure, type Outcome } from "../../core/failure.ts";

/** These outcomes promise that the device is as it was. */
const UNCHANGED: Outcome[] = ["timeout", "disconnected", "busy", "unreachable"];

export interface Checkpoint {
  /** Call once it is proved that nothing sent since the checkpoint has had a lasting effect. */
  markUnchanged(): void;
}

/** Whether a job may have changed the device. That decides between `timeout` and `uncertain` if it then fails. */
export class JobChanges {
  private isPossible = false;

  get mayHaveChanged(): boolean {
    return this.isPossible;
  }

  /** Call before a request that changes the device is written. */
  markSent(): void {
    this.isPossible = true;
  }

  checkpoint(): Checkpoint {
    const wasPossible = this.isPossible;
    return {
      markUnchanged: () => {
        this.isPossible = wasPossible;
      },
    };
  }

  /** Whether `failure` would promise an unchanged device that we cannot vouch for. */
  contradicts(failure: Failure): boolean {
    return this.isPossible && UNCHANGED.includes(failure.outcome);
  }

  /** The failure to report for a job that ended with `error`. */
  failureFor(error: unknown): Failure {
    const failure = Failure.from(error);
    if (!this.contradicts(failure)) return failure;
    return new Failure("uncertain", `A change was written and could not be read back. ${failure.message}`, {
      hint: "Once the device answers again, 'dspi status' shows its state. Repeating the command is safe, unless it is a step.",
      fields: failure.fields,
    });
  }
}
