import { setTimeout as delay } from "node:timers/promises";
import { uptimeMs } from "../../core/clock.ts";
import type { Failure } from "../../core/failure.ts";
import { commandName } from "../protocol/commands/catalog.ts";
import { READS, readCall } from "../protocol/commands/operations.ts";
import { Status, statusName } from "../protocol/commands/status.ts";
import {
  CRC_SIZE,
  type Dialect,
  decodeReply,
  encodeRequest,
  MAX_PAYLOAD,
  payloadOf,
  REPLY_HEADER,
  type Reply,
  type Request,
} from "../protocol/frames.ts";
import { FrameParser, type PieceKind } from "../protocol/parser.ts";
import type { ByteStream, OpenStream } from "./byte-stream.ts";
import { disconnected, type Expectation, type Link, type LinkObserver, NoReply } from "./link.ts";

/** The device drops a half frame after 100 ms without a byte. */
const SILENCE_MS = 115;
const REPLY_OVERHEAD = REPLY_HEADER + CRC_SIZE;
/** Lengths for the fence. No whole reply that we ask for has one of them; 21 is the RP2040's levels. */
const FENCE_LENGTHS = [17, 18, 19, 20, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31];

interface InFlight {
  expectation: Expectation;
  timer: NodeJS.Timeout;
  deadline: number;
  resolve(reply: Reply): void;
  reject(failure: Failure): void;
}

/**
 * The framed protocol over a byte stream. A reply does not name its request, so after a timeout or damage the link
 * is "in doubt": a late reply could pass for the next one. `settle` ends that with a fence, a read whose reply has
 * a length that no unanswered request has. The device answers in order, so all before that reply can be dropped.
 */
export class UartLink implements Link {
  readonly kind = "uart";
  /** A new link is in doubt too: the port's last user may have left a request behind. */
  isInDoubt = true;
  private stream!: ByteStream;
  private readonly parser = new FrameParser((kind, bytes) => this.receive(kind, bytes));
  private inFlight: InFlight | undefined;
  private failure: Failure | undefined;
  private closing: Promise<void> | undefined;
  private rawListener: ((bytes: Buffer) => void) | undefined;
  private lastByteSentAt = 0;
  private silentUntil = 0;
  /** The reply lengths that unanswered requests have asked for. 0 stands for any. */
  private readonly unansweredLengths = new Set<number>();
  private fenceTurn = Math.floor(Math.random() * FENCE_LENGTHS.length);

  private constructor(private readonly observer: LinkObserver) {}

  static async open(openStream: OpenStream, observer: LinkObserver): Promise<UartLink> {
    const link = new UartLink(observer);
    link.stream = await openStream({
      data: (bytes) => {
        observer.bytes("rx", bytes);
        if (link.rawListener) link.rawListener(bytes);
        else link.parser.push(bytes);
      },
      lost: (reason, refusal) => link.lose(refusal ?? disconnected(reason)),
    });
    return link;
  }

  get byteMs(): number {
    return this.stream.byteMs;
  }

  async exchange(request: Request, expectation: Expectation): Promise<Reply> {
    if (this.isInDoubt) await this.keepSilent();
    if (this.failure) throw this.failure;
    const frame = encodeRequest(request);
    const replySize = request.type === "get" ? request.length || MAX_PAYLOAD : 0;
    // The deadline allows for the wire time of a late reply, which would come before ours.
    const lateBytes = this.isInDoubt ? Math.max(0, ...this.unansweredLengths) : 0;
    const allowedMs =
      expectation.timeoutMs + (frame.length + replySize + lateBytes + REPLY_OVERHEAD) * this.byteMs;
    return new Promise((resolve, reject) => {
      const giveUp = (failure: Failure) => {
        if (request.type === "get") this.unansweredLengths.add(request.length);
        reject(failure);
      };
      const timer = setTimeout(this.expire, allowedMs);
      this.inFlight = {
        expectation,
        timer,
        deadline: uptimeMs() + allowedMs,
        resolve,
        reject: giveUp,
      };
      this.write(frame);
      this.observer.trace("written", { command: commandName(request), bytes: frame.toString("hex") });
    });
  }

  async settle(dialect: Dialect, timeoutMs: number): Promise<void> {
    // A late reply of unknown length could pass for one fence, but not for two different ones.
    for (let fences = this.unansweredLengths.has(0) ? 2 : 1; fences > 0; fences--) {
      const length = this.nextFenceLength();
      const accepts = ({ type, payload }: Reply) => type === "get" && payload.length === length;
      this.observer.trace("fence", { length });
      await this.exchange(readCall(dialect, READS.slotName, 0, length), {
        timeoutMs,
        accepts,
        isUnmistakable: true,
      });
    }
    this.unansweredLengths.clear();
    this.isInDoubt = false;
  }

  /** Gives `use` the stream with no framing or pairing, for `sniff --proxy` and `burst --unsafe`. */
  async withRawStream<T>(
    onData: (bytes: Buffer) => void,
    use: (write: (bytes: Buffer, id: string) => void) => Promise<T>,
  ): Promise<T> {
    this.rawListener = onData;
    try {
      const result = await use((bytes, id) => this.failure || this.write(bytes, id));
      if (this.failure) throw this.failure;
      return result;
    } finally {
      this.rawListener = undefined;
      this.unansweredLengths.add(0);
      this.markInDoubt();
    }
  }

  close(): Promise<void> {
    this.failure ??= disconnected("the port was closed");
    this.takeInFlight()?.reject(this.failure);
    this.closing ??= this.stream.close();
    return this.closing;
  }

  private write(bytes: Buffer, id?: string): void {
    this.stream.write(bytes);
    this.lastByteSentAt = Math.max(uptimeMs(), this.lastByteSentAt) + bytes.length * this.byteMs;
    this.observer.bytes("tx", bytes, id);
  }

  private nextFenceLength(): number {
    const free = FENCE_LENGTHS.filter((length) => !this.unansweredLengths.has(length));
    // Every length is taken, after many timeouts. Treat them as one reply of unknown length, which takes two fences.
    if (free.length === 0) {
      this.unansweredLengths.clear();
      this.unansweredLengths.add(0);
      throw new NoReply(this);
    }
    return free[this.fenceTurn++ % free.length] as number;
  }

  private async keepSilent(): Promise<void> {
    const remaining = this.silentUntil - uptimeMs();
    if (remaining <= 0) return;
    await delay(remaining);
    this.parser.flush();
  }

  private markInDoubt(): void {
    this.isInDoubt = true;
    this.silentUntil = Math.max(uptimeMs(), this.lastByteSentAt) + SILENCE_MS;
  }

  private takeInFlight(): InFlight | undefined {
    const { inFlight } = this;
    this.inFlight = undefined;
    clearTimeout(inFlight?.timer);
    return inFlight;
  }

  private readonly expire = (): void => {
    const expired = this.inFlight;
    // Timers run before reads, so a process that was held up must first take what has arrived.
    setImmediate(() => {
      if (this.inFlight === expired) this.parser.flush();
      if (this.inFlight !== expired) return;
      this.observer.fault("timeout");
      this.observer.trace("timeout", {});
      this.giveUpOnReply();
    });
  };

  private giveUpOnReply(): void {
    this.markInDoubt();
    this.takeInFlight()?.reject(new NoReply(this));
  }

  private receive(kind: PieceKind, bytes: Buffer): void {
    if (kind === "notify") this.observer.notification(payloadOf(bytes));
    else if (kind === "reply") this.receiveReply(bytes);
    else this.receiveDamage(kind === "request" ? "echo" : kind, bytes);
  }

  private receiveReply(bytes: Buffer): void {
    const reply = decodeReply(bytes);
    const expectation = this.inFlight?.expectation;
    if (!expectation?.accepts(reply)) {
      this.observer.fault("stray_reply");
      this.observer.trace("dropped", { reason: "stray_reply", bytes: bytes.toString("hex") });
      if (!expectation?.isUnmistakable) this.giveUpOnReply();
      return;
    }
    this.observer.trace("response", { status: statusName(reply.status), bytes: bytes.toString("hex") });
    // The rest of a damaged request may have begun a half frame in the device's parser.
    if (reply.status === Status.CRC_ERROR) this.markInDoubt();
    this.takeInFlight()?.resolve(reply);
  }

  private receiveDamage(fault: "echo" | "noise" | "bad_crc", bytes: Buffer): void {
    this.observer.fault(fault);
    this.observer.trace("dropped", { reason: fault, bytes: bytes.toString("hex") });
    const { inFlight } = this;
    if (fault !== "bad_crc" || !inFlight || inFlight.expectation.isUnmistakable) return;
    // That was probably the reply. Wait a little in case it was not, rather than to the deadline.
    const deadline = uptimeMs() + SILENCE_MS;
    if (deadline >= inFlight.deadline) return;
    clearTimeout(inFlight.timer);
    Object.assign(inFlight, { deadline, timer: setTimeout(this.expire, SILENCE_MS) });
  }

  private lose(failure: Failure): void {
    if (this.failure) return;
    this.failure = failure;
    this.observer.fault("disconnect");
    void this.close();
    this.observer.lost();
  }
}
