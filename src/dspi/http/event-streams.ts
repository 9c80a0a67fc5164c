// The open responses of GET /api/events.
import type { ServerResponse } from "node:http";
import { Failure } from "../../core/failure.ts";
import { jsonLine } from "../../core/text.ts";
import type { DeviceEvent } from "./device-events.ts";

export const MOST_LISTENERS = 32;
/** A listener this far behind is cut off. When it connects again, its first event tells it to read afresh. */
const LONGEST_BACKLOG = 256 * 1024;
/** Proxies drop a silent stream, and only a write shows that a listener has gone without a word. */
const KEEP_ALIVE_MS = 15_000;

/** Gives events to `send` until `signal` aborts. It begins with a `link` event. */
export type EventSource = (send: (event: DeviceEvent) => void, signal: AbortSignal) => void;

/** Sends the same events to every listener, and waits for none. The source runs only while someone listens. */
export class EventStreams {
  private readonly listeners = new Set<ServerResponse>();
  private stopSource: (() => void) | undefined;
  private lastLinkEvent = "";
  private isClosed = false;

  constructor(private readonly source: EventSource) {}

  get count(): number {
    return this.listeners.size;
  }

  add(response: ServerResponse): void {
    if (this.isClosed) throw new Failure("unreachable", "The server is stopping.");
    if (this.count >= MOST_LISTENERS)
      throw new Failure("busy", `There are ${MOST_LISTENERS} listeners already.`, {
        hint: "Close one, or share one stream among your pages.",
      });
    response.writeHead(200, {
      "Content-Type": "text/event-stream",
      "Cache-Control": "no-store",
      // Otherwise nginx holds events back until it has a buffer full.
      "X-Accel-Buffering": "no",
    });
    if (response.req.method === "HEAD" || response.destroyed) {
      response.end();
      return;
    }
    response.write(`retry: 1000\n\n${this.lastLinkEvent}`);
    this.listeners.add(response.once("close", () => this.remove(response)));
    this.stopSource ??= this.startSource();
  }

  close(): void {
    this.isClosed = true;
    for (const response of this.listeners) {
      this.remove(response);
      if (response.writableLength > 0) response.destroy();
      else response.end();
    }
  }

  private startSource(): () => void {
    const stop = new AbortController();
    const keepAlive = setInterval(() => this.write(":\n\n"), KEEP_ALIVE_MS);
    this.source(({ event, ...fields }) => {
      if (stop.signal.aborted) return;
      const text = `event: ${event}\ndata: ${jsonLine({ ts: new Date().toISOString(), event, ...fields })}\n\n`;
      if (event === "link") this.lastLinkEvent = text;
      this.write(text);
    }, stop.signal);
    return () => {
      clearInterval(keepAlive);
      stop.abort();
    };
  }

  private write(text: string): void {
    for (const response of this.listeners) {
      if (response.writableLength > LONGEST_BACKLOG) response.destroy();
      else response.write(text);
    }
  }

  private remove(response: ServerResponse): void {
    this.listeners.delete(response);
    if (this.count > 0) return;
    this.stopSource?.();
    this.stopSource = undefined;
    this.lastLinkEvent = "";
  }
}
