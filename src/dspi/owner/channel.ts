// One JSON object a line over a local socket, for both the owner and its clients.
import type { Socket } from "node:net";

export const MAX_MESSAGE_LENGTH = 1 << 20;
const BATCH_MS = 3;
const HANG_UP_MS = 1000;
/** A reader that makes no room in the socket for this long has stopped, and is not just slow. */
const STOPPED_READING_MS = 5000;

/** Sends and receives messages. Those sent in one turn of the event loop leave in one write. */
export class Channel<Incoming, Outgoing> {
  /**
   * When a write fails, Node discards the input that it had not read yet. That input may have held answers to
   * the messages up to this count, so a job among them may have begun without our being told.
   */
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

  /** With `moreToCome` the message may wait `BATCH_MS` for others, so that a busy feed takes few writes. */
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

  /** Waits a moment for the other side to close first. If it wrote to a closed socket, it would lose our last answers. */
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
