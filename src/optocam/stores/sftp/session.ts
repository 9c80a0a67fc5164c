// One SSH connection with its SFTP channel. Requests are pipelined: any number may be unanswered at once.
import type { Client, SFTPWrapper } from "ssh2";
import { messageOf } from "../../../core/failure.ts";
import { Stalled } from "../stall.ts";
import { NOTHING_LOST, type Transfer } from "../store.ts";
import { ConnectionLost, SftpRefusal, STATUS } from "./faults.ts";
import { RequestWindow } from "./window.ts";

/** Routers forget idle connections without a word. */
const IDLE_MS = 30_000;

export type Done<T> = (error: Error | null | undefined, result?: T) => void;

export class Session {
  readonly uploads = new RequestWindow();
  readonly downloads = new RequestWindow();
  private loss: ConnectionLost | undefined;
  private readonly unanswered = new Set<(error: Error) => void>();
  private readonly watched = new WeakSet<AbortSignal>();
  private readonly idleTimer = setTimeout(
    () => (this.unanswered.size > 0 ? this.idleTimer.refresh() : this.close("it was idle")),
    IDLE_MS,
  ).unref();

  constructor(
    private readonly label: string,
    readonly client: Client,
    private readonly sftp: SFTPWrapper,
  ) {
    const lose = (error?: Error) => this.close(error ? messageOf(error) : "the connection was closed");
    client.on("error", lose).on("end", lose).on("close", lose);
    sftp.on("error", lose).on("close", () => lose());
  }

  get isOpen(): boolean {
    return !this.loss;
  }

  /** Sends a request at once. `what` describes it in an error, as in "to write a.jpg". */
  request<T = void>(
    what: string,
    transfer: Transfer,
    send: (sftp: SFTPWrapper, done: Done<T>) => void,
  ): Promise<T> {
    this.closeOnStall(transfer.signal);
    return new Promise<T>((resolve, reject) => {
      if (this.loss) throw this.loss;
      const done: Done<T> = (error, result) => {
        const status = (error as { code?: unknown } | null | undefined)?.code;
        // An error without a status is ssh2's own, from a channel that has ended.
        if (error && typeof status !== "number") return this.close("the connection was closed");
        this.unanswered.delete(reject);
        this.idleTimer.refresh();
        transfer.onProgress(0);
        if (error) reject(new SftpRefusal(this.label, what, Number(status), error.message));
        else resolve(result as T);
      };
      this.unanswered.add(reject);
      try {
        send(this.sftp, done);
      } catch (error) {
        // ssh2 throws at once if the server has not announced an extension.
        this.unanswered.delete(reject);
        reject(new SftpRefusal(this.label, what, STATUS.unsupported, messageOf(error)));
      }
    });
  }

  close(reason = "it was closed"): void {
    this.loss ??= new ConnectionLost(`Lost the connection to the store ${this.label}: ${reason}.`, {
      hint: `Check the link. ${NOTHING_LOST}`,
      isLinkFault: true,
    });
    clearTimeout(this.idleTimer);
    this.client.destroy();
    for (const reject of this.unanswered) reject(this.loss);
    this.unanswered.clear();
  }

  /** After a stall, the next request needs a new connection. */
  private closeOnStall(signal: AbortSignal): void {
    if (this.watched.has(signal)) return;
    this.watched.add(signal);
    // Held weakly, since one signal may outlive many connections.
    const session = new WeakRef(this);
    signal.addEventListener(
      "abort",
      () => signal.reason instanceof Stalled && session.deref()?.close("it fell silent"),
    );
  }
}
