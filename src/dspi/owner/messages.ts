// What an owner and its clients say to each other: one JSON object a line, on a local socket.
import type { Socket } from "node:net";
import { type BadOutcome, Failure } from "../../core/failure.ts";
import type { JobKind } from "./jobs.ts";

export const PRIORITIES = ["high", "normal", "low"] as const;
export type Priority = (typeof PRIORITIES)[number];

export const MAX_MESSAGE_LENGTH = 1 << 20;
export const HEARTBEAT_MS = 2000;
const BATCH_MS = 3;
const HANG_UP_MS = 1000;
/** A reader that makes no room in the socket for this long has stopped, and is not just slow. */
const STOPPED_READING_MS = 5000;

/** What a background owner is started with, as JSON in its one argument. */
export interface OwnerArguments {
  port: string;
  baud: number;
  lingerMs: number;
}

export interface JobMessage {
  type: "job";
  kind: JobKind;
  input: unknown;
  /** The correlation ID. */
  id: string;
  /** The layer that took the request, and when. */
  origin: "cli" | "http" | "library";
  receivedAt: number;
  priority: Priority;
  waitMs: number;
  lingerMs?: number | undefined;
  timeoutMs?: number | undefined;
  trace?: boolean | undefined;
}

/** `tap` is all traffic. `notifications` also keeps the port open. */
export type Feed = "tap" | "notifications";

export type Question =
  | JobMessage
  | { type: "status" }
  | { type: "stop"; onlyIfIdle: boolean }
  | { type: "subscribe"; feed: Feed }
  | { type: "flushTraceLog" };

/** `n` pairs an answer with its question. A `cancel` bears the `n` of the job to withdraw. */
export type ClientMessage = (Question | { type: "cancel" }) & { n: number };

/** An owner's first words. These fields and `stop` stay as they are, so that any version can replace any other. */
export interface Hello {
  type: "hello";
  version: string;
  baud: number;
  pid: number;
  isService: boolean;
}

export type FeedItem =
  | { type: "bytes"; time: number; direction: "tx" | "rx"; hex: string; id?: string | undefined }
  | { type: "notification"; time: number; hex: string }
  /** `tap` gets this only when the link has dropped. */
  | { type: "link"; time: number; isOpen: boolean }
  /** This many items were dropped because the reader was too slow. */
  | { type: "missed"; count: number };

export type OwnerMessage =
  | Hello
  | FeedItem
  | { type: "heartbeat" }
  | { type: "trace"; n: number; line: string }
  /** The job is about to start, and may change the device. */
  | { type: "started"; n: number }
  | { type: "result"; n: number; result: unknown }
  | { type: "failure"; n: number; failure: PackedFailure };

interface PackedFailure {
  outcome: BadOutcome;
  message: string;
  hint: string | undefined;
}

export const unpackFailure = ({ outcome, message, hint, ...fields }: PackedFailure) =>
  new Failure(outcome, message, { hint, fields });

/** Sends and receives messages. Those sent in one turn of the event loop leave in one write. */
export class Channel<Incoming, Outgoing> {
  /** A failed write discards what was still unread, which may have been about the messages up to this one. */
  mayHaveMissedUpTo = 0;
  /** Messages are counted from 1. */
  sent = 0;
  private delivered = 0;
  private unsent = "";
  private roomMade: Promise<boolean> | undefined;
  private timer: NodeJS.Timeout | undefined;
  private immediate: NodeJS.Immediate | undefined;

  constructor(
    readonly socket: Socket,
    receive: (message: Incoming) => void,
  ) {
    let partial = "";
    // A broken socket also closes, and that is where both sides deal with it.
    socket.on("error", ({ syscall }: NodeJS.ErrnoException) => {
      if (syscall === "write") this.mayHaveMissedUpTo = this.delivered;
    });
    socket.setEncoding("utf8").on("data", (text: string) => {
      const lines = (partial + text).split("\n");
      partial = lines.pop() as string;
      for (const line of lines) {
        const message = line.length <= MAX_MESSAGE_LENGTH ? parse(line) : undefined;
        if (!message) return void socket.destroy();
        receive(message as Incoming);
      }
      if (partial.length > MAX_MESSAGE_LENGTH) socket.destroy();
    });
  }

  /** How much the other side has yet to read, beyond what the kernel holds. */
  get backlog(): number {
    return this.socket.writableLength + this.unsent.length;
  }

  /** With `moreToCome` the message may wait a moment, since waking the reader costs more than an exchange. */
  send(message: Outgoing, moreToCome = false): void {
    this.sent++;
    this.unsent += `${JSON.stringify(message)}\n`;
    if (moreToCome) this.timer ??= setTimeout(this.flush, BATCH_MS);
    else this.immediate ??= setImmediate(this.flush);
  }

  /** Gives true if everything sent so far is now with the kernel, and the other side is still there. */
  readonly flush = (): boolean => {
    const { socket, unsent } = this;
    this.unsent = "";
    clearTimeout(this.timer);
    clearImmediate(this.immediate);
    this.timer = this.immediate = undefined;
    if (unsent && socket.writable) socket.write(unsent);
    if (socket.writable) this.delivered = this.sent;
    return socket.writable && socket.writableLength === 0;
  };

  /** As `flush`, but waits while the socket is full. A reader that has stopped is waited for only once. */
  async deliver(): Promise<boolean> {
    while (!this.flush()) {
      if (!this.socket.writable) return false;
      this.roomMade ??= new Promise((resolve) => {
        const timer = setTimeout(resolve, STOPPED_READING_MS, false);
        this.socket.write("", (error) => {
          clearTimeout(timer);
          this.roomMade = undefined;
          resolve(!error);
        });
      });
      if (!(await this.roomMade)) return false;
    }
    return true;
  }

  /** Gives the other side a moment to hang up. A write to a closed socket would cost it what it has yet to read. */
  async end(): Promise<void> {
    this.flush();
    const timer = setTimeout(() => this.socket.destroy(), HANG_UP_MS);
    await new Promise((resolve) => this.socket.end().once("close", resolve));
    clearTimeout(timer);
  }
}

function parse(line: string): object | undefined {
  try {
    const message = JSON.parse(line);
    return typeof message === "object" ? message : undefined;
  } catch {
    return undefined;
  }
}
