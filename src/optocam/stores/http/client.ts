import { once } from "node:events";
import type { Agent, ClientRequest, IncomingMessage } from "node:http";
import { errorCode } from "../../../core/errno.ts";
import { STALL_MS } from "../stall.ts";
import type { Transfer } from "../store.ts";
import { linkFault } from "./faults.ts";
import type { HttpReply, HttpRequest } from "./messages.ts";
import { SilenceWatch } from "./silence.ts";

const PIECE_BYTES = 128 * 1024;
/** From this size on, a round trip is cheaper than sending a body that will be refused. */
const EXPECT_CONTINUE_BYTES = 512 * 1024;
const CONTINUE_WAIT_MS = 1000;
/** How much is kept of a body that goes to no sink, such as an error page. */
const KEPT_BYTES = 64 * 1024;
/** A reset this soon means that a kept-alive connection had already been closed. A later one is a cut. */
const STALE_MS = 1000;
/** Routers forget idle connections without a word. */
const IDLE_MS = 30_000;
/** Node's 250 ms for each of a host's addresses is less than a poor link's round trip. */
const ADDRESS_MS = 2000;

/** The request should be sent again at once. `cause` is the fault to report if that keeps happening. */
class ShouldRetry extends Error {}

/** Streams requests to one origin over kept-alive connections. It follows no redirect. */
export class HttpClient {
  private agent: Agent | undefined;
  private expectsContinue = true;
  /** Any answer but a gateway's error will do, so the ping carries no credentials. */
  private readonly silence = new SilenceWatch(() =>
    this.send(
      { method: "OPTIONS", path: this.origin.pathname },
      { signal: AbortSignal.timeout(STALL_MS), onProgress() {} },
    ).then(
      ({ status }) => status < 502,
      () => false,
    ),
  );

  constructor(
    private readonly origin: URL,
    private readonly label: string,
    private readonly ca: Buffer | undefined,
  ) {}

  /** Every request of ours is safe to repeat, so one that meets a connection already closed goes again. */
  async send(request: HttpRequest, transfer: Transfer): Promise<HttpReply> {
    for (let attempt = 0; ; attempt++) {
      transfer.signal.throwIfAborted();
      try {
        return await this.exchange(request, transfer);
      } catch (error) {
        if (!(error instanceof ShouldRetry) || attempt === 2)
          throw error instanceof ShouldRetry ? error.cause : error;
        // The other idle connections are probably closed too.
        for (const socket of Object.values(this.agent?.freeSockets ?? {}).flat()) socket?.destroy();
      }
    }
  }

  close(): void {
    this.agent?.destroy();
  }

  private open({ method, path, body, headers }: HttpRequest, expectsContinue: boolean): ClientRequest {
    const protocol =
      this.origin.protocol === "https:"
        ? process.getBuiltinModule("node:https")
        : process.getBuiltinModule("node:http");
    this.agent ??= new protocol.Agent({
      keepAlive: true,
      timeout: IDLE_MS,
      autoSelectFamilyAttemptTimeout: ADDRESS_MS,
      rejectUnauthorized: true,
      ...(this.ca && { ca: this.ca }),
    });
    return protocol.request(this.origin, {
      ...{ method, path, agent: this.agent },
      headers: {
        "user-agent": "optocam",
        ...(!["GET", "HEAD", "DELETE"].includes(method) && { "content-length": body?.size ?? 0 }),
        ...(expectsContinue && { expect: "100-continue" }),
        ...headers,
      },
    });
  }

  private async exchange(request: HttpRequest, { signal, onProgress }: Transfer): Promise<HttpReply> {
    const { body, sink } = request;
    const expectsContinue = this.expectsContinue && (body?.size ?? 0) >= EXPECT_CONTINUE_BYTES;
    const began = performance.now();
    const outgoing = this.open(request, expectsContinue);
    const state = { gotContinue: false, sent: 0, isAnswered: false, socket: () => outgoing.socket };
    // What the photo's reader or the sink throws is no fault of the link.
    let ownError: unknown;
    const abandon = (error: unknown) => {
      ownError ??= error;
      outgoing.destroy();
    };
    const abort = () => abandon(signal.reason);
    signal.addEventListener("abort", abort);
    const unwatch = request.method === "PUT" ? this.silence.watch(state, () => onProgress(0)) : () => {};

    const sendBody = async () => {
      if (expectsContinue) {
        await new Promise<void>((resolve) => {
          const timer = setTimeout(resolve, CONTINUE_WAIT_MS);
          outgoing.once("close", () => clearTimeout(timer));
          outgoing.once("continue", () => {
            state.gotContinue = true;
            resolve();
          });
        });
      }
      for await (const chunk of body?.chunks() ?? []) {
        for (let at = 0; at < chunk.length; at += PIECE_BYTES) {
          const piece = chunk.subarray(at, at + PIECE_BYTES);
          state.sent += piece.length;
          if (outgoing.destroyed || !(await write(outgoing, piece))) return;
          onProgress(request.method === "PUT" ? piece.length : 0);
        }
      }
      outgoing.end();
    };

    try {
      outgoing.on("error", () => {});
      sendBody().catch(abandon);
      const [incoming] = (await once(outgoing, "response")) as [IncomingMessage];
      state.isAnswered = true;
      onProgress(0);
      const { statusCode: status = 0, statusMessage: statusText = "", headers } = incoming;
      const ok = status >= 200 && status < 300;
      if (expectsContinue && (status === 417 || (ok && !state.gotContinue))) this.expectsContinue = false;
      if (expectsContinue && status === 417)
        abandon(new ShouldRetry("", { cause: linkFault(this.label, statusText, false) }));
      const take = ok && sink ? sink(headers) : undefined;
      const kept: Buffer[] = [];
      let room = ok && sink ? 0 : KEPT_BYTES;
      for await (const chunk of incoming) {
        onProgress(0);
        if (take) await (async () => take(chunk))().catch(abandon);
        else if (room <= 0) break;
        else {
          kept.push(chunk);
          room -= chunk.length;
        }
      }
      if (ownError) throw ownError;
      if (ok && request.method === "PUT" && state.sent < (body?.size ?? 0)) {
        throw new Error("it accepted a file before it had all of it");
      }
      return { ok, status, statusText, headers, body: Buffer.concat(kept) };
    } catch (error) {
      if (ownError) throw ownError;
      const wasClosed = ["ECONNRESET", "EPIPE"].includes(errorCode(error) ?? "");
      const fault = linkFault(this.label, error, wasClosed && state.sent > 0);
      const wasStale = outgoing.reusedSocket && !state.isAnswered && performance.now() - began < STALE_MS;
      throw wasClosed && wasStale ? new ShouldRetry("", { cause: fault }) : fault;
    } finally {
      signal.removeEventListener("abort", abort);
      unwatch();
      if (!outgoing.writableEnded) outgoing.destroy();
    }
  }
}

/** Resolves once the piece's buffer may be reused: to false if the request has ended meanwhile. */
const write = (outgoing: ClientRequest, piece: Buffer) =>
  new Promise<boolean>((resolve) => {
    const closed = () => resolve(false);
    outgoing.once("close", closed).write(piece, (error) => {
      outgoing.off("close", closed);
      resolve(!error);
    });
  });
