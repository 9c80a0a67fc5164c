import { LOCKOUT_HINT, RefusedLogin } from "../../local/refused-logins.ts";
import { StoreFault } from "../store.ts";
import type { HttpReply, HttpRequest } from "./messages.ts";

function loginHint({ headers }: HttpReply): string {
  const offered = headers["www-authenticate"];
  return offered && !/\bbasic\b/i.test(offered)
    ? `optocam logs in with Basic authentication, and the server offers only ${offered.split(" ")[0]}. Allow Basic over HTTPS.`
    : "Check the user in --to (https://user@host/path) and the password in OPTOCAM_TO_PASSWORD.";
}

/** Holds other requests back until one has shown that the credentials work, so a wrong password costs one login. */
export class LoginGuard {
  private isAccepted = false;
  readonly refusal: RefusedLogin;
  private firstRequest: Promise<void> | undefined;

  constructor(
    private readonly label: string,
    readonly headers: Record<string, string>,
  ) {
    this.refusal = new RefusedLogin(label, JSON.stringify(headers));
  }

  async send(request: HttpRequest, ask: (request: HttpRequest) => Promise<HttpReply>): Promise<HttpReply> {
    while (this.firstRequest) await this.firstRequest;
    let releaseOthers = () => {};
    if (!this.isAccepted) {
      const hint = this.refusal.recentHint();
      if (hint) throw this.fault(hint);
      this.firstRequest = new Promise((resolve) => {
        releaseOthers = () => {
          releaseOthers = () => {};
          this.firstRequest = undefined;
          resolve();
        };
      });
    }
    const accept = () => {
      if (!this.isAccepted) this.refusal.clear();
      this.isAccepted = true;
      releaseOthers();
    };
    try {
      // The sink is called as soon as a good answer begins, so no request waits for another's body.
      const sink: HttpRequest["sink"] = (headers) => {
        accept();
        return request.sink?.(headers);
      };
      const reply = await ask(request.sink ? { ...request, sink } : request);
      if (reply.status === 401) {
        this.isAccepted = false;
        this.refusal.record(loginHint(reply));
        throw this.fault(loginHint(reply));
      }
      if (reply.ok || reply.status === 404) accept();
      return reply;
    } finally {
      releaseOthers();
    }
  }

  private fault(hint: string): StoreFault {
    return new StoreFault(`The store ${this.label} refused the login (401).`, {
      hint: `${hint} ${LOCKOUT_HINT}`,
      isLasting: true,
    });
  }
}
