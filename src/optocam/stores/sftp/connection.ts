import type { Client, SFTPWrapper } from "ssh2";
import { messageOf } from "../../../core/failure.ts";
import type { SshAddress } from "../../ssh/address.ts";
import type { SshConnector } from "../../ssh/connect.ts";
import { SshFault } from "../../ssh/fault.ts";
import { StoreFault, type Transfer } from "../store.ts";
import { Session } from "./session.ts";

/** Logs in when a request first needs it, and again after the connection is lost. An idle sync never loads ssh2. */
export class Connection {
  private connector: SshConnector | undefined;
  private current: Session | undefined;
  private opening: Promise<Session> | undefined;
  private readonly closing = new AbortController();

  constructor(private readonly address: SshAddress) {}

  async session(transfer: Transfer): Promise<Session> {
    transfer.signal.throwIfAborted();
    if (this.current?.isOpen) return this.current;
    this.opening ??= this.open(transfer).finally(() => {
      this.opening = undefined;
    });
    return this.opening;
  }

  /** Allows one more login, however lately one was refused. */
  async allowRetry(): Promise<void> {
    (await this.loadConnector()).refusal.allowRetry();
  }

  close(): void {
    this.closing.abort(new StoreFault(`The store ${this.address.label} has been closed.`));
    this.current?.close();
  }

  private async loadConnector(): Promise<SshConnector> {
    const { SshConnector } = await import("../../ssh/connect.ts");
    this.connector ??= new SshConnector(this.address, { variable: "OPTOCAM_TO" });
    return this.connector;
  }

  private async open(transfer: Transfer): Promise<Session> {
    const signal = AbortSignal.any([transfer.signal, this.closing.signal]);
    const connector = await this.loadConnector();
    const client = await connector
      .connect({ signal, onData: () => this.opening && transfer.onProgress(0) })
      .catch((error) => {
        if (!(error instanceof SshFault)) throw error;
        const { message, hint, isLasting } = error;
        throw new StoreFault(message, { hint, isLasting, isLinkFault: !isLasting, cause: error });
      });
    const abort = () => client.destroy();
    let isClosed = false;
    for (const event of ["end", "error", "close"])
      client.prependOnceListener(event, () => {
        isClosed = true;
      });
    signal.addEventListener("abort", abort);
    try {
      signal.throwIfAborted();
      this.current = new Session(this.address.label, client, await startSftp(client));
      return this.current;
    } catch (error) {
      client.destroy();
      signal.throwIfAborted();
      throw new StoreFault(`The store ${this.address.label} did not start SFTP: ${messageOf(error)}`, {
        hint: "Check the link, that SFTP is switched on for this user, and that its shell prints nothing at login.",
        isLinkFault: isClosed,
      });
    } finally {
      signal.removeEventListener("abort", abort);
    }
  }
}

const startSftp = (client: Client) =>
  new Promise<SFTPWrapper>((resolve, reject) => {
    client.once("close", () => reject(new Error("the connection was closed")));
    client.sftp((error, sftp) => (error ? reject(error) : resolve(sftp)));
  });
