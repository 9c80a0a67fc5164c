// Servers lock out an address that fails to log in too often: Nextcloud after ten times in half an hour.
import { readState, removeState, shortHash, writeState } from "./state.ts";

const WAIT_MS = 30 * 60_000;

export const LOCKOUT_HINT = `To avoid a lockout, the same login is tried only every ${WAIT_MS / 60_000} minutes; 'optocam doctor' tries it at once.`;

interface Refusal {
  credentials: string;
  at: number;
  hint: string;
}

/** Remembers from one run to the next that a server refused these credentials. */
export class RefusedLogin {
  private readonly stateFile: string;
  /** Enough of a hash to notice a change, and too little to confirm a guess. */
  private readonly credentials: string;
  private isIgnored = false;

  constructor(server: string, credentials: string) {
    this.stateFile = `logins/${shortHash(server)}.json`;
    this.credentials = shortHash(server + credentials).slice(0, 5);
  }

  /** The hint that was recorded with a refusal, while it is too soon to try again. */
  recentHint(): string | undefined {
    const refusal = this.isIgnored ? undefined : readState<Refusal>(this.stateFile);
    // The camera's clock may have been set back since.
    const isRecent = refusal && Math.abs(Date.now() - refusal.at) < WAIT_MS;
    return isRecent && refusal.credentials === this.credentials ? refusal.hint : undefined;
  }

  /** Allows one more login, however lately one was refused. */
  allowRetry(): void {
    this.isIgnored = true;
  }

  record(hint: string): void {
    this.isIgnored = false;
    writeState(this.stateFile, { credentials: this.credentials, at: Date.now(), hint });
  }

  clear(): void {
    removeState(this.stateFile);
  }
}
