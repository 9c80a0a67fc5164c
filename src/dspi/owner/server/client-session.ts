import type { Socket } from "node:net";
import { Failure } from "../../../core/failure.ts";
import { Channel } from "../channel.ts";
import type { ClientMessage, Feed, FeedItem, JobMessage, OwnerMessage } from "../messages.ts";
import type { Ticket } from "./queue.ts";

/** A reader this far behind misses items, so that it never holds up the link or fills our memory. */
const FEED_BACKLOG = 1 << 20;
/** A client that lets this much of its own answers pile up is not reading them. */
const FATAL_BACKLOG = 32 << 20;

/** With more jobs than this still open, answers are sent in batches. */
const MANY_JOBS = 8;

/** One client, as its owner sees it. */
export class ClientSession {
  readonly tickets = new Map<number, Ticket>();
  readonly feeds = new Set<Feed>();
  readonly channel: Channel<ClientMessage, OwnerMessage>;
  /** Set from its request for a test signal until it has stopped that signal. */
  toneJob: JobMessage | undefined;
  private missed = 0;

  constructor(socket: Socket, receive: (message: ClientMessage) => void) {
    this.channel = new Channel(socket, receive);
    socket.on("drain", () => this.reportMissed());
  }

  answer(n: number, result: object | Failure): void {
    this.channel.send(
      result instanceof Failure
        ? { type: "failure", n, failure: result.toJSON() }
        : { type: "result", n, result },
      this.tickets.size > MANY_JOBS,
    );
    if (this.channel.backlog > FATAL_BACKLOG) this.channel.socket.destroy();
  }

  feed(item: FeedItem): void {
    if (this.channel.backlog > FEED_BACKLOG) {
      this.missed++;
      return;
    }
    this.reportMissed();
    this.channel.send(item, true);
  }

  private reportMissed(): void {
    if (this.missed > 0) this.channel.send({ type: "missed", count: this.missed });
    this.missed = 0;
  }
}
