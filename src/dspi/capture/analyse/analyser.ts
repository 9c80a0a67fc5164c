import { READS } from "../../protocol/commands/operations.ts";
import { Status } from "../../protocol/commands/status.ts";
import { codeOf, FrameType } from "../../protocol/frames.ts";
import { FrameParser, type PieceKind } from "../../protocol/parser.ts";
import type { GapFinding, TrafficChannel, TrafficDirection, TrafficSink } from "../traffic.ts";
import { ChannelReader, directionOf } from "./channel-reader.ts";
import type { TrafficFinding } from "./findings.ts";
import { PendingRequests, type Sent } from "./pairing.ts";

/** A frame or a run of damage. A `no_reply` has no bytes of its own. */
export interface Observation extends Sent {
  kind: PieceKind | "no_reply";
  direction: TrafficDirection;
  channel: TrafficChannel;
  /** When its first byte came. `time` is that of its last. */
  startTime: number | undefined;
  finding: TrafficFinding | undefined;
  /** The request that this answers, overlaps or misses the reply to. */
  request: Sent | undefined;
}

export interface ObservationSink {
  observe(observation: Observation): void;
  gap(missed: number, time: number | undefined, finding?: GapFinding): void;
  /** A recording has ended. Another may follow. */
  end?(): void;
}

/** The device drops a half frame after this long. */
const REQUEST_PAUSE_MS = 100;
/** A flash write can stop a reply in the middle. */
const REPLY_PAUSE_MS = 500;
/** One USB adapter can hand over its bytes this much later than another. */
const ADAPTER_SKEW_MS = 50;
const MOST_EARLY_REPLIES = 64;
const OPPOSITE: Partial<Record<TrafficChannel, TrafficChannel>> = { a: "b", b: "a", ">": "<", "<": ">" };

function holdsBothDirections(bytes: Buffer): boolean {
  const kinds = new Set<PieceKind>();
  new FrameParser((kind) => kinds.add(kind)).push(bytes);
  return kinds.has("request") && kinds.has("reply");
}

function statusFinding({ bytes, request }: Observation): TrafficFinding | undefined {
  if (bytes[2] === Status.OK) return undefined;
  if (bytes[2] === Status.CRC_ERROR) return "damaged_request";
  // Refusing the probe is how flat firmware makes itself known.
  const isProbe = request && codeOf(request.bytes) === READS.protocol.paged;
  return isProbe && bytes[2] === Status.ERROR ? undefined : "refused";
}

/** Turns bytes into frames, pairs them, and points out what is wrong. Its memory is bounded. */
export class Analyser implements TrafficSink {
  private readonly readers: ChannelReader[] = [];
  private readonly pending = new PendingRequests((request) => this.reportUnanswered(request));
  /** Replies from one adapter whose requests the other may have yet to hand over. */
  private readonly earlyReplies: Observation[] = [];
  private lastByteAt: number | undefined;
  private now: number | undefined;
  /** A dump of only requests, or only replies, is no proof that the others were missing. */
  private seesBothDirections = false;
  private firstKind: PieceKind | undefined;
  /** After a gap, replies may answer requests that we did not see. */
  private isJoining = false;

  constructor(private readonly sink: ObservationSink) {}

  bytes(name: TrafficChannel, bytes: Buffer, time?: number, id?: string): void {
    this.seesBothDirections ||=
      name !== "both" || (this.firstKind === undefined && holdsBothDirections(bytes));
    const reader = this.reader(name);
    if (time !== undefined) this.passTime(time, reader.direction === "tx");
    this.lastByteAt = time;
    reader.push(bytes, time, id);
  }

  /** Notes that the line has been silent until `time`. `isSending` means that a request begins then. */
  passTime(time: number, isSending = false): void {
    this.now = time;
    for (const reader of this.readers) {
      const longestPause = reader.direction === "tx" || isSending ? REQUEST_PAUSE_MS : REPLY_PAUSE_MS;
      if (time - (reader.time ?? time) > longestPause) reader.flush();
    }
    while (time - (this.earlyReplies[0]?.time ?? time) > ADAPTER_SKEW_MS) this.releaseEarlyReply();
    this.pending.expire(time - (this.lastByteAt ?? time), isSending);
  }

  gap(missed: number, time?: number, finding?: GapFinding): void {
    for (const reader of this.readers) reader.skip();
    this.flush();
    this.pending.forget();
    this.isJoining = true;
    this.sink.gap(missed, time, finding);
  }

  /** With no times to go by, a request that is still waiting counts as unanswered. */
  end(time?: number): void {
    if (time !== undefined) this.passTime(time);
    this.flush();
    if (time === undefined && this.seesBothDirections) this.pending.expire(Infinity);
    this.pending.forget();
    this.readers.length = 0;
    this.sink.end?.();
  }

  private flush(): void {
    for (const reader of this.readers) reader.flush();
    while (this.earlyReplies.length > 0) this.releaseEarlyReply();
  }

  private reader(name: TrafficChannel): ChannelReader {
    for (const reader of this.readers) if (reader.name === name) return reader;
    const reader = new ChannelReader(name, (from, kind, bytes) => this.take(from, kind, bytes));
    this.readers.push(reader);
    return reader;
  }

  private take(reader: ChannelReader, kind: PieceKind, bytes: Buffer): void {
    const isDamage = kind === "noise" || kind === "bad_crc";
    if (!reader.direction && !isDamage && reader.name !== "both")
      this.learnDirections(reader, kind === "request");
    const direction = reader.direction ?? directionOf(bytes) ?? (this.pending.newest ? "rx" : "tx");
    const { name: channel, time, startTime, id } = reader;
    const seen: Observation = {
      kind,
      direction,
      channel,
      bytes,
      time,
      startTime,
      id,
      finding: undefined,
      request: undefined,
    };
    if (!this.seesBothDirections && (kind === "request" || kind === "reply")) {
      this.firstKind ??= kind;
      this.seesBothDirections = kind !== this.firstKind;
    }
    if (isDamage) this.takeDamage(seen, reader.damageIn(kind, bytes));
    else if (kind === "request") this.takeRequest(seen);
    else if (kind === "notify") this.sink.observe(seen);
    else if (this.pending.newest || (reader.name !== "a" && reader.name !== "b")) this.takeReply(seen);
    else if (this.earlyReplies.push(seen) > MOST_EARLY_REPLIES) this.releaseEarlyReply();
  }

  private learnDirections(reader: ChannelReader, sendsRequests: boolean): void {
    reader.direction = sendsRequests ? "tx" : "rx";
    this.reader(OPPOSITE[reader.name] as TrafficChannel).direction = sendsRequests ? "rx" : "tx";
  }

  private takeDamage(seen: Observation, finding: TrafficFinding | undefined): void {
    seen.finding = finding;
    if (seen.direction === "rx" && directionOf(seen.bytes) === "rx" && seen.bytes[1] !== FrameType.NOTIFY)
      seen.request = this.pending.takeOldest();
    this.sink.observe(seen);
  }

  private takeRequest(seen: Observation): void {
    if (seen.direction === "rx") seen.finding = "echo";
    else {
      if (!this.seesBothDirections) this.pending.forget();
      const { newest } = this.pending;
      if (newest) {
        seen.finding = "overlap";
        // A copy, or each request of a long race would keep the one before it alive.
        seen.request = { bytes: newest.bytes, time: newest.time, id: newest.id };
      }
      this.pending.add(seen);
      this.isJoining = false;
    }
    this.sink.observe(seen);
    if (this.earlyReplies.length > 0) this.releaseEarlyReply();
  }

  private releaseEarlyReply(): void {
    this.takeReply(this.earlyReplies.shift() as Observation);
  }

  private takeReply(seen: Observation): void {
    const { pending } = this;
    const timely = pending.answeredBy(seen.bytes);
    seen.request = timely ?? pending.answeredLateBy(seen.bytes);
    seen.id = seen.request?.id ?? seen.id;
    // A request too damaged for us to read is still answered, with CRC_ERROR.
    const needsRequest = this.seesBothDirections && !this.isJoining && seen.bytes[2] !== Status.CRC_ERROR;
    if (seen.request && !timely) seen.finding = "late_reply";
    else seen.finding = !timely && needsRequest ? "stray_reply" : statusFinding(seen);
    this.sink.observe(seen);
  }

  private reportUnanswered(request: Sent): void {
    this.sink.observe({
      kind: "no_reply",
      direction: "tx",
      channel: "tx",
      startTime: this.now,
      bytes: Buffer.alloc(0),
      time: this.now,
      id: request.id,
      finding: "no_reply",
      request,
    });
  }
}

/** From a request to the end of its reply. */
export function latencyOf({ kind, time, request }: Observation): number | undefined {
  const isKnown = kind === "reply" && time !== undefined && request?.time !== undefined;
  return isKnown ? Math.max(0, time - (request.time as number)) : undefined;
}
