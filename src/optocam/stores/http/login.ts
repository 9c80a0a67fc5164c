// Servers lock out an address that fails to log in too often: Nextcloud after ten times in half an hour.
import { readState, removeState, shortHash, writeState } from "../../local/state.ts";
import { StoreFault } from "../store.ts";
import type { HttpReply, HttpRequest } from "./client.ts";

const WAIT_MS = 30 * 60_000;

interface Refused {
  credentials: string;
  at: number;
  hint: string;
}

function loginHint({ headers }: HttpReply): string {
  const offered = headers["www-authenticate"];
  return offered && !/\bbasic\b/i.test(offered)
    ? `optocam logs in with Basic authentication, and the server offers only ${offered.split(" ")[0]}. Allow Basic over HTTPS.`
    : "Check the user in --to (https://user@host/path) and the password in OPTOCAM_TO_PASSWORD.";
}

/** Tries credentials with one request, and remembers a refusal from one run to the next. */
export class LoginGuard {
  private readonly memory: string;
  /** Enough of a hash to notice a change, and too little to confirm a guess. */
  private readonly credentials: string;
  private isAccepted = false;
  private ignoresMemory = false;
  private trial: Promise<void> | undefined;

  constructor(
    private readonly label: string,
    readonly headers: Record<string, string>,
  ) {
    this.memory = `logins/${shortHash(label)}.json`;
    this.credentials = shortHash(label + JSON.stringify(headers)).slice(0, 5);
  }

  /** Lets the next request go, however lately one was refused. */
  tryAgain(): void {
    this.ignoresMemory = true;
  }

  async send(request: HttpRequest, ask: (request: HttpRequest) => Promise<HttpReply>): Promise<HttpReply> {
    while (this.trial) await this.trial;
    let endTrial = () => {};
    if (!this.isAccepted) {
      this.checkMemory();
      this.trial = new Promise((resolve) => {
        endTrial = () => {
          endTrial = () => {};
          this.trial = undefined;
          resolve();
        };
      });
    }
    const accept = () => {
      if (!this.isAccepted) removeState(this.memory);
      this.isAccepted = true;
      endTrial();
    };
    try {
      // A sink is asked for as soon as a good answer begins, so no request waits for another's body.
      const sink: HttpRequest["sink"] = (headers) => {
        accept();
        return request.sink?.(headers);
      };
      const reply = await ask(request.sink ? { ...request, sink } : request);
      if (reply.status === 401) throw this.refused(reply);
      if (reply.ok || reply.status === 404) accept();
      return reply;
    } finally {
      endTrial();
    }
  }

  private checkMemory(): void {
    const refused = this.ignoresMemory ? undefined : readState<Refused>(this.memory);
    // The camera's clock may have been set back since.
    const isRecent = refused && Math.abs(Date.now() - refused.at) < WAIT_MS;
    if (isRecent && refused.credentials === this.credentials) throw this.fault(refused);
  }

  private refused(reply: HttpReply): StoreFault {
    const refused = { credentials: this.credentials, at: Date.now(), hint: loginHint(reply) };
    this.isAccepted = this.ignoresMemory = false;
    writeState(this.memory, refused);
    return this.fault(refused);
  }

  private fault({ hint }: Refused): StoreFault {
    return new StoreFault(`The store ${this.label} refused the login (401).`, {
      hint: `${hint} To avoid a lockout, the same login is tried only every ${WAIT_MS / 60_000} minutes; 'optocam doctor' tries it at once.`,
      isLasting: true,
    });
  }
}
