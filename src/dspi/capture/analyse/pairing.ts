// Which reply answers which request. Frames do not say, but the device answers in order.
import { findCommand } from "../../protocol/commands/catalog.ts";
import { type Operation, READS } from "../../protocol/commands/operations.ts";
import { Status } from "../../protocol/commands/status.ts";
import { CRC_SIZE, codeOf, FrameType, REPLY_HEADER } from "../../protocol/frames.ts";

export interface Sent {
  bytes: Buffer;
  time: number | undefined;
  id: string | undefined;
}

/** Time without a byte after which no reply is expected any more. */
const DEADLINE_MS = { plain: 500, flash: 1500 };
/** A sender who writes again after this much silence has given up waiting, and is not racing. */
const GIVEN_UP_MS = { plain: 100, flash: 400 };
/** The device's ring holds 23 requests, but a sender's own buffers hold many more. */
const MOST_IN_FLIGHT = 4096;
const MOST_OVERDUE = 8;
/** A reply's request is looked for among this many of the oldest. */
const MOST_SKIPPED = 32;

const SHORTEST_REPLY = new Map<number | undefined, number>();
for (const { flat, paged, size = 0, shortest = size } of Object.values<Operation>(READS)) {
  for (const code of [flat, paged])
    SHORTEST_REPLY.set(code, Math.min(shortest, SHORTEST_REPLY.get(code) ?? shortest));
}

const deadlineKindOf = ({ bytes }: Sent) =>
  findCommand({ type: bytes[1] === FrameType.SET ? "set" : "get", code: codeOf(bytes) })?.writesFlash
    ? "flash"
    : "plain";

function couldAnswer(reply: Buffer, request: Buffer, { isStrict }: { isStrict: boolean }): boolean {
  if (reply[1] !== ((request[1] as number) | 0x80)) return false;
  if (reply[2] !== Status.OK || request[1] === FrameType.SET) return true;
  const length = reply.length - REPLY_HEADER - CRC_SIZE;
  const wanted = request.readUInt16LE(7) || Infinity;
  if (length >= wanted) return length === wanted;
  return !isStrict || length >= (SHORTEST_REPLY.get(codeOf(request)) ?? 0);
}

function indexAnswered(requests: Sent[], reply: Buffer, isStrict: boolean): number {
  for (let index = 0; index < requests.length && index < MOST_SKIPPED; index++) {
    if (couldAnswer(reply, (requests[index] as Sent).bytes, { isStrict })) return index;
  }
  return -1;
}

/** The requests that have no reply yet. */
export class PendingRequests {
  private readonly waiting: Sent[] = [];
  private readonly overdue: Sent[] = [];

  constructor(private readonly onUnanswered: (request: Sent) => void) {}

  get newest(): Sent | undefined {
    return this.waiting[this.waiting.length - 1];
  }

  add(request: Sent): void {
    if (this.waiting.push(request) > MOST_IN_FLIGHT) this.giveUp(1);
  }

  /** The waiting request that `reply` answers. Older ones that it cannot answer have lost their replies. */
  answeredBy(reply: Buffer): Sent | undefined {
    let index = indexAnswered(this.waiting, reply, true);
    if (index < 0 && indexAnswered(this.overdue, reply, true) < 0)
      index = indexAnswered(this.waiting, reply, false);
    if (index < 0) return undefined;
    this.giveUp(index);
    return this.waiting.shift();
  }

  /** The request, already given up, that `reply` answers. */
  answeredLateBy(reply: Buffer): Sent | undefined {
    const index = indexAnswered(this.overdue, reply, true);
    return index < 0 ? undefined : this.overdue.splice(0, index + 1).pop();
  }

  /** For a reply too damaged to check. */
  takeOldest(): Sent | undefined {
    return this.waiting.shift();
  }

  /** The line has been silent for `quietMs`. With `isSendingAgain`, a new request has ended the silence. */
  expire(quietMs: number, isSendingAgain = false): void {
    const limits = isSendingAgain ? GIVEN_UP_MS : DEADLINE_MS;
    if (quietMs <= limits.plain) return;
    while (this.waiting[0] && quietMs > limits[deadlineKindOf(this.waiting[0])]) this.giveUp(1);
  }

  /** Drops every request, without reporting any as unanswered. */
  forget(): void {
    this.waiting.length = 0;
    this.overdue.length = 0;
  }

  private giveUp(count: number): void {
    for (let left = count; left > 0; left--) {
      const request = this.waiting.shift() as Sent;
      if (this.overdue.push(request) > MOST_OVERDUE) this.overdue.shift();
      this.onUnanswered(request);
    }
  }
}
