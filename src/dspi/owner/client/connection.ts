import type { Socket } from "node:net";
import { Failure } from "../../../core/failure.ts";
import { Channel } from "../channel.ts";
import {
  type ClientMessage,
  type FeedItem,
  HEARTBEAT_MS,
  type Hello,
  type OwnerMessage,
  type Question,
  unpackFailure,
} from "../messages.ts";
import type { Port } from "../port.ts";
import { connectSocket, pidOf, socketsFor } from "../socket-path.ts";

const SILENCE_LIMIT_MS = 5 * HEARTBEAT_MS;

/** The owner went away, or fell silent, before it answered. */
export class OwnerLost extends Failure {
  constructor(
    /** Whether it had begun a job that changes the device. */
    readonly hadStarted: boolean,
    readonly isFrozen: boolean,
    where: string,
  ) {
    const what = `The port's owner (${where}) ${isFrozen ? "is not responding" : "ended"}`;
    super(
      hadStarted ? "uncertain" : isFrozen ? "busy" : "disconnected",
      hadStarted ? `${what} in the middle of the change.` : `${what}.`,
      {
        hint: isFrozen ? "Resume or end that process." : "Run the command again; it starts a new owner.",
        fields: { reason: isFrozen ? "owner_frozen" : "owner_lost" },
      },
    );
  }
}

export interface AskOptions {
  /** Withdraws a job that has not begun. The answer still comes. */
  signal?: AbortSignal | undefined;
  onTrace?: ((line: string) => void) | undefined;
}

interface Waiting extends AskOptions {
  hasStarted: boolean;
  /** The channel's count of sent messages, once this question was among them. */
  sentAs: number;
  resolve(result: unknown): void;
  reject(failure: Failure): void;
}

/** One connection to a running owner. It keeps the process alive only while an answer or a feed is awaited. */
export class OwnerConnection {
  hello!: Hello;
  isOpen = true;
  /** Counts answers to questions that already had one. `dspi burst` checks that this stays 0. */
  duplicateAnswers = 0;
  /** Whether the owner has begun any job of ours that may change the device. */
  hasBegunChange = false;
  private isClosingWhenIdle = false;
  private isSubscribed = false;
  readonly closed: Promise<void>;
  onFeed: (item: FeedItem) => void = () => {};
  private readonly channel: Channel<OwnerMessage, ClientMessage>;
  private readonly waiting = new Map<number, Waiting>();
  private nextNumber = 1;

  private constructor(socket: Socket, path: string) {
    let isFrozen = false;
    this.channel = new Channel(socket, (message) => this.receive(message));
    let missedHeartbeats = 0;
    let bytesSeen = 0;
    // Silence is counted in timer ticks, not by the clock, so that a suspended client does not blame the owner.
    const watchdog = setInterval(() => {
      missedHeartbeats = socket.bytesRead > bytesSeen || socket.isPaused() ? 0 : missedHeartbeats + 1;
      bytesSeen = socket.bytesRead;
      isFrozen = missedHeartbeats * HEARTBEAT_MS >= SILENCE_LIMIT_MS;
      if (isFrozen) socket.destroy();
    }, HEARTBEAT_MS).unref();
    this.closed = new Promise((resolve) =>
      socket.on("close", () => {
        clearInterval(watchdog);
        this.isOpen = false;
        const where = `process ${pidOf(path)}`;
        for (const { reject, hasStarted, sentAs } of this.waiting.values())
          reject(
            new OwnerLost(
              hasStarted || (sentAs > 0 && sentAs <= this.channel.mayHaveMissedUpTo),
              isFrozen,
              where,
            ),
          );
        resolve();
      }),
    );
  }

  /** Connects to the port's owner, if it has one. */
  static async find(port: Port): Promise<OwnerConnection | undefined> {
    for (const path of socketsFor(port, "sock")) {
      const socket = await connectSocket(path);
      if (typeof socket !== "object") continue;
      const connection = new OwnerConnection(socket, path);
      try {
        connection.hello = await connection.expect<Hello>(0, {});
        return connection;
      } catch (error) {
        if ((error as OwnerLost).isFrozen) throw error;
      }
    }
    return undefined;
  }

  async ask<Result>(question: Question, options: AskOptions = {}): Promise<Result> {
    if (!this.isOpen) throw new OwnerLost(false, false, `process ${this.hello.pid}`);
    const n = this.nextNumber++;
    const cancel = () => this.channel.send({ type: "cancel", n });
    this.isSubscribed ||= question.type === "subscribe";
    this.channel.send({ ...question, n });
    options.signal?.addEventListener("abort", cancel);
    try {
      return await this.expect<Result>(n, options);
    } finally {
      options.signal?.removeEventListener("abort", cancel);
    }
  }

  /** Asks the owner to stop. Gives true once the port is free, or false if the owner declined. */
  async stopOwner({ onlyIfIdle }: { onlyIfIdle: boolean }): Promise<boolean> {
    const answer = await this.ask<{ stopping: boolean }>({ type: "stop", onlyIfIdle }).catch(
      (error: OwnerLost) => (error.isFrozen ? Promise.reject(error) : { stopping: true }),
    );
    if (!answer.stopping) return false;
    this.channel.socket.ref();
    await this.closed;
    return true;
  }

  /** Stops reading until `until` resolves, so that a slow consumer's backlog stays with the owner. */
  async pauseUntil(until: Promise<void>): Promise<void> {
    this.channel.socket.pause();
    await until;
    this.channel.socket.resume();
  }

  close(): void {
    this.channel.socket.destroy();
  }

  /** Closes once the questions already asked have their answers. */
  closeWhenIdle(): void {
    this.isClosingWhenIdle = true;
    if (this.waiting.size === 0) this.close();
  }

  private expect<Result>(n: number, { onTrace }: AskOptions): Promise<Result> {
    this.channel.socket.ref();
    return new Promise((resolve, reject) =>
      this.waiting.set(n, { onTrace, hasStarted: false, sentAs: this.channel.sent, resolve, reject }),
    );
  }

  private receive(message: OwnerMessage): void {
    if (message.type === "heartbeat") return;
    if (message.type !== "hello" && !("n" in message)) {
      this.onFeed(message);
      return;
    }
    const n = message.type === "hello" ? 0 : message.n;
    const waiting = this.waiting.get(n);
    if (!waiting) {
      if (message.type === "result" || message.type === "failure") this.duplicateAnswers++;
      return;
    }
    if (message.type === "trace") waiting.onTrace?.(message.line);
    else if (message.type === "started") {
      waiting.hasStarted = true;
      this.hasBegunChange = true;
    } else {
      this.waiting.delete(n);
      if (this.waiting.size === 0 && !this.isSubscribed) this.channel.socket.unref();
      if (message.type === "failure") waiting.reject(unpackFailure(message.failure));
      else waiting.resolve(message.type === "hello" ? message : message.result);
      if (this.isClosingWhenIdle) this.closeWhenIdle();
    }
  }
}
