import { Failure, type FailureDetails } from "../../core/failure.ts";

/** An SSH server could not be reached, or trusted, or logged in to. */
export class SshFault extends Failure {
  /** Only a person can fix it, so this run need not try again. */
  readonly isLasting: boolean;

  constructor(message: string, details: FailureDetails & { isLasting?: boolean }) {
    super("unreachable", message, details);
    this.isLasting = details.isLasting ?? false;
  }
}
