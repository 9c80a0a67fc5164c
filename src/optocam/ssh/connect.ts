// Connecting and logging in to an SSH server. This file loads ssh2, so import it only when it is needed.
import { connect as connectTcp } from "node:net";
import ssh2, { type Client, type ServerHostKeyAlgorithm } from "ssh2";
import { messageOf } from "../../core/failure.ts";
import { shellWord } from "../../core/text.ts";
import { LOCKOUT_HINT, RefusedLogin } from "../local/refused-logins.ts";
import { SSH_PORT, type SshAddress } from "./address.ts";
import { type Credentials, identityOf, loginAttempts, readCredentials } from "./credentials.ts";
import { SshFault } from "./fault.ts";
import { KnownHostKeys } from "./known-hosts.ts";

/** Node's 250 ms for each of a host's addresses is less than a poor link's round trip. */
const ADDRESS_MS = 2000;

/** Each signature algorithm, best first, with the type of its key in known_hosts. */
const HOST_KEY_ALGORITHMS: [ServerHostKeyAlgorithm, keyType: string][] = [
  ["ssh-ed25519", "ssh-ed25519"],
  ["ecdsa-sha2-nistp256", "ecdsa-sha2-nistp256"],
  ["ecdsa-sha2-nistp384", "ecdsa-sha2-nistp384"],
  ["ecdsa-sha2-nistp521", "ecdsa-sha2-nistp521"],
  ["rsa-sha2-512", "ssh-rsa"],
  ["rsa-sha2-256", "ssh-rsa"],
  ["ssh-rsa", "ssh-rsa"],
];

export interface SshOptions {
  /** The start of the settings' names: `OPTOCAM_TO` for `OPTOCAM_TO_KEY` and `OPTOCAM_TO_PASSWORD`. */
  variable: string;
  /** Skips known_hosts. Whoever answers at the address then gets the password, so the user must ask for this. */
  acceptsAnyHostKey?: boolean | undefined;
}

export interface ConnectOptions {
  /** Ends the attempt. There is no other deadline. */
  signal: AbortSignal;
  /** Called whenever bytes arrive, for as long as the connection lasts. */
  onData?(): void;
}

/** Makes connections to one server. After a refused login, the same credentials are not tried for a while. */
export class SshConnector {
  readonly refusal: RefusedLogin;
  private readonly credentials: Credentials;
  private readonly server: string;

  /** Throws an `invalid` Failure if the key in the settings cannot be used. */
  constructor(
    private readonly address: SshAddress,
    private readonly options: SshOptions,
  ) {
    const { user, host, port } = address;
    this.server = `${user}@${host}${port === SSH_PORT ? "" : ` port ${port}`}`;
    this.credentials = readCredentials(address, options.variable);
    this.refusal = new RefusedLogin(this.server, identityOf(this.credentials));
  }

  /**
   * Gives a client that is logged in. Rejects with an `SshFault`, or with the signal's reason.
   * The client reports any later error by closing. End it with `destroy()`.
   */
  async connect({ signal, onData }: ConnectOptions): Promise<Client> {
    signal.throwIfAborted();
    const hint = this.refusal.recentHint();
    if (hint) throw this.loginFault(hint);
    const { user, host, port } = this.address;
    const known = this.options.acceptsAnyHostKey ? undefined : new KnownHostKeys(this.address);
    const isKnown = ([, type]: [string, string]) => Number(known?.types.includes(type) ?? false);
    const algorithms = [...HOST_KEY_ALGORITHMS].sort((a, b) => isKnown(b) - isKnown(a)).map(([name]) => name);
    const attempts = loginAttempts(user, this.credentials);
    const socket = connectTcp({ host, port, noDelay: true, autoSelectFamilyAttemptTimeout: ADDRESS_MS });
    const client = new ssh2.Client();
    let abort = () => {};
    try {
      await new Promise<void>((resolve, reject) => {
        abort = () => reject(signal.reason);
        signal.addEventListener("abort", abort);
        client.on("ready", resolve).on("close", () => reject(new Error("the connection was closed")));
        client.on("error", (error) => {
          // After trouble with an agent, ssh2 goes on to the next way to log in.
          if (error.level === "agent") return;
          reject(error);
          socket.destroy();
        });
        client.connect({
          ...{ sock: socket, username: user, readyTimeout: 0 },
          algorithms: { serverHostKey: algorithms },
          hostVerifier(key: Buffer) {
            const objection = known?.objection(key);
            if (objection) reject(objection);
            return !objection;
          },
          authHandler: (offered, _isPartial, next) => next((attempts.next(offered).value ?? false) as never),
        });
        // ssh2 has paused the socket until it is ready for data, so this listener takes nothing from it.
        if (onData) socket.on("data", onData);
      });
    } catch (error) {
      socket.destroy();
      throw signal.aborted ? signal.reason : this.explain(error);
    } finally {
      signal.removeEventListener("abort", abort);
    }
    this.refusal.clear();
    return client;
  }

  private explain(error: unknown): SshFault {
    if (error instanceof SshFault) return error;
    const { level, code } = error as { level?: string; code?: string };
    const reason = messageOf(error) || code;
    if (level === "client-authentication" || /authentication failures/i.test(reason ?? "")) {
      const hint = this.loginHint();
      this.refusal.record(hint);
      return this.loginFault(hint);
    }
    return new SshFault(`Cannot reach ${this.server}: ${reason}`, {
      hint: "Check the link and the address, and that SSH is switched on there.",
      cause: error,
    });
  }

  private loginHint(): string {
    const { variable } = this.options;
    const { user, host, port } = this.address;
    const { keys, agent, password } = this.credentials;
    if (password) return `Check the user in the address, and the password in ${variable}_PASSWORD.`;
    if (keys.length === 0 && !agent)
      return `Set ${variable}_KEY to the path of a private key, or ${variable}_PASSWORD. No key without a passphrase is in ~/.ssh.`;
    const copy = `ssh-copy-id ${port === SSH_PORT ? "" : `-p ${port} `}${shellWord(`${user}@${host}`)}`;
    return `Check the user in the address and the key in ${variable}_KEY, or install the key there with: ${copy}.`;
  }

  private loginFault(hint: string): SshFault {
    return new SshFault(`The server refused the login of ${this.server}.`, {
      hint: `${hint} ${LOCKOUT_HINT}`,
      isLasting: true,
    });
  }
}
