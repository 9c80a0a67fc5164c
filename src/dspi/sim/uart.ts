import { EventEmitter } from "node:events";
import { Status } from "../protocol/commands/status.ts";
import {
  decodeRequest,
  encodeNotification,
  encodeReply,
  hasGoodCrc,
  NO_BYTES,
  type Reply,
  type Request,
} from "../protocol/frames.ts";
import { decodeUartConfig } from "../protocol/settings/uart-config.ts";
import type { Core } from "./core.ts";
import type { Faults, TriggeredFaults } from "./faults.ts";
import { respond } from "./firmware/firmware.ts";
import { Receiver } from "./receiver.ts";
import { PreciseTimer } from "./timer.ts";

export const QUEUED_NOTIFICATIONS = 31;
/** A long frame reaches the host in pieces of about this size, as through a USB adapter. */
const PIECE_SIZE = 64;
/** A host that writes again after this long has given up on a reply that a fault held back, and is not racing. */
const GIVEN_UP_MS = 100;

const withBadCrc = (frame: Buffer) =>
  Buffer.concat([frame.subarray(0, -1), Buffer.of((frame.at(-1) as number) ^ 0x10)]);

interface UartEvents {
  /** Bytes as they reach the device, and bytes as they reach the host. */
  received: [Buffer];
  sent: [Buffer];
  /** A fault has changed a frame that `received` gave as whole. */
  altered: [frame: Buffer, heard: Buffer];
  unplug: [ms: number];
}

/**
 * The device's UART and the main loop that serves it. The loop runs on a clock of its own, which is worked
 * out from the baud rate and catches up with real time whenever something is due.
 */
export class SimulatedUart extends EventEmitter<UartEvents> {
  private readonly receiver: Receiver;
  private readonly timer = new PreciseTimer(() => this.run());
  private readonly outgoing: { at: number; bytes: Buffer }[] = [];
  private readonly notifications: Buffer[] = [];
  /** The main loop's own time. It parses nothing before this. */
  private clock = 0;
  private repliedAt = 0;

  constructor(
    private readonly core: Core,
    private readonly faults: Faults,
    readonly byteMs: number,
  ) {
    super();
    this.receiver = new Receiver(core, byteMs);
    core.on("scheduled", () => this.timer.set(0));
    core.on("stalled", (start, ms) => {
      for (const piece of this.outgoing) if (piece.at > start) piece.at += ms;
      this.clock = Math.max(this.clock, this.outgoing.at(-1)?.at ?? 0);
    });
    core.on("restarted", () => {
      this.receiver.clear();
      this.outgoing.length = this.notifications.length = 0;
      this.clock = Math.min(this.clock, performance.now());
    });
    core.on("notification", (packet) => {
      const { enabled, notify } = decodeUartConfig(core.memory.uartConfig);
      if (!enabled || !notify) return;
      if (this.notifications.push(packet) > QUEUED_NOTIFICATIONS) this.notifications.shift();
      this.clock = Math.max(this.clock, performance.now());
      this.timer.set(0);
    });
  }

  /** Bytes from the host. */
  receive(bytes: Buffer): void {
    this.emit("received", bytes);
    if (!this.core.memory.uartConfig[0] || performance.now() < this.core.bootedAt) return;
    this.receiver.put(bytes, performance.now());
    this.run();
  }

  /** Ends all faults, those under way included. */
  heal(): void {
    this.faults.clear();
    this.core.bulkLockedUntil = 0;
    const now = performance.now();
    for (const piece of this.outgoing) piece.at = Math.min(piece.at, now);
    this.clock = Math.min(this.clock, now);
    this.repliedAt = Math.min(this.repliedAt, now);
    this.run();
  }

  stop(): void {
    this.timer.set(Infinity);
  }

  private run(): void {
    const { core, receiver, outgoing } = this;
    const now = performance.now();
    let freeAt: number;
    for (;;) {
      freeAt = Math.max(this.clock, core.busyUntil);
      const parseAt = Math.max(freeAt, receiver.nextByteAt);
      const notifyAt = this.notifications.length > 0 ? freeAt : Infinity;
      const time = Math.min(core.nextWorkAt, parseAt, notifyAt);
      if (time > now) break;
      if (time === core.nextWorkAt) core.catchUp(time);
      else if (time === parseAt) this.parse(time);
      else this.send(encodeNotification(this.notifications.shift() as Buffer), time);
    }
    while (outgoing[0] && outgoing[0].at <= now) this.emit("sent", outgoing.shift()?.bytes as Buffer);
    const wantedAt = this.notifications.length > 0 ? 0 : receiver.nextFrameAt;
    this.timer.set(Math.min(core.nextWorkAt, Math.max(freeAt, wantedAt), outgoing[0]?.at ?? Infinity));
  }

  private parse(time: number): void {
    const { core } = this;
    const frame = this.receiver.take(time);
    this.clock = time;
    if (!frame) return;
    const request = decodeRequest(frame.bytes);
    const triggered = this.faults.trigger(request);
    for (const kind in triggered) core.emit("record", { event: "fault", kind });
    if (frame.arrivedAt < this.repliedAt) core.emit("record", { event: "overlap" });
    if (triggered.restart !== undefined) core.powerCycle(triggered.restart, time);
    if (triggered.restart) return;
    if (triggered.locked) core.bulkLockedUntil = time + triggered.locked;
    if (triggered.dropout !== undefined) core.dropOut(triggered.dropout);
    if ("echo" in triggered) this.outgoing.push({ at: time, bytes: frame.bytes });
    if ("dropped" in triggered || "damaged" in triggered)
      this.emit("altered", frame.bytes, "dropped" in triggered ? NO_BYTES : withBadCrc(frame.bytes));
    if ("dropped" in triggered) return;
    const isWhole = hasGoodCrc(frame.bytes);
    if (!isWhole) core.emit("record", { event: "damaged", what: "bad CRC" });
    const dispatchAt = time + (triggered.stall ?? 0);
    const reply = this.replyTo(request, isWhole, triggered, dispatchAt);
    // Deferred work that can start at once runs before its own reply is sent.
    core.catchUp(dispatchAt);
    this.clock = Math.max(this.clock, dispatchAt, core.busyUntil) + (triggered.late ?? 0);
    if (triggered.silent) this.faults.silentUntil = time + triggered.silent;
    if (triggered.unplug !== undefined) this.emit("unplug", triggered.unplug);
    else if (reply && !("lost" in triggered)) this.sendReply(encodeReply(reply), triggered);
    if (triggered.late || triggered.stall || triggered.split)
      this.repliedAt = Math.min(this.repliedAt, time + GIVEN_UP_MS);
  }

  private replyTo(
    request: Request,
    isWhole: boolean,
    triggered: TriggeredFaults,
    time: number,
  ): Reply | undefined {
    const { type } = request;
    if (!isWhole || "damaged" in triggered) return { type, status: Status.CRC_ERROR, payload: NO_BYTES };
    if ("busy" in triggered) return { type, status: Status.BUSY, payload: NO_BYTES };
    if ("ignored" in triggered)
      return { type, status: Status.OK, payload: Buffer.alloc(type === "get" ? request.length : 0) };
    return respond(this.core, request, "uart", time);
  }

  private sendReply(bytes: Buffer, triggered: TriggeredFaults): void {
    const random = (limit: number) => this.faults.random(limit);
    if ("noise" in triggered)
      this.send(Buffer.from(Array.from({ length: 1 + random(12) }, () => random(256))), this.clock);
    if ("corrupt" in triggered) {
      const at = random(bytes.length);
      bytes[at] = bytes.readUInt8(at) ^ (1 << random(8));
    }
    const cut = triggered.split === undefined ? bytes.length : 1 + random(bytes.length - 1);
    this.send(bytes.subarray(0, cut), this.clock);
    this.send(bytes.subarray(cut), this.clock + (triggered.split ?? 0));
    this.repliedAt = this.clock;
  }

  /** The parser takes no input until the last byte has left. */
  private send(bytes: Buffer, start: number): void {
    const pieceSize = this.byteMs > 0 ? PIECE_SIZE : bytes.length;
    for (let at = 0; at < bytes.length && start >= this.faults.silentUntil; at += pieceSize) {
      const piece = bytes.subarray(at, at + pieceSize);
      this.outgoing.push({ at: start + (at + piece.length) * this.byteMs, bytes: piece });
    }
    this.clock = start + bytes.length * this.byteMs;
  }
}
