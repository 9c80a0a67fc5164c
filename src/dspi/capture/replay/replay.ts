// Sends a capture's requests again, one at a time, and compares the replies.
import { isKnownRead } from "../../device/diagnostics/raw.ts";
import { Status } from "../../protocol/commands/status.ts";
import { type Dialect, decodeRequest, type Request } from "../../protocol/frames.ts";
import { haveSameLayout, isLiveFigure } from "./compare-replies.ts";
import type { Step } from "./script.ts";

/** The device carries some changes out after it has answered. The slowest write flash, and are done by then. */
const SETTLE_MS = 1500;
const POLL_MS = 20;
export const MOST_LISTED = 1000;

export interface ReplayTarget {
  dialect: Dialect;
  /** Gives the reply as a frame, or undefined if a read got none. */
  exchange(request: Request): Promise<Buffer | undefined>;
  now(): number;
  sleep(ms: number): Promise<void>;
  /** Runs where the capture has a gap. */
  gap?(): void;
}

export interface ReplayOptions {
  timed?: boolean | undefined;
  /** Of the replies to these requests, only the status and the length are compared. */
  ignoresPayload?: ((request: Request) => boolean) | undefined;
}

export interface ReplyDifference {
  /** Counts the requests that were sent, from 1. */
  exchange: number;
  request: Buffer;
  expected: Buffer;
  got: Buffer | undefined;
}

/** A moment by the capture's clock and by the target's. */
interface Moment {
  recorded: number | undefined;
  actual: number;
}

/** It keeps its totals, so that they can be reported if the device fails part of the way through. */
export class Replay {
  exchanges = 0;
  /** Exchanges with no reply in the capture. */
  uncompared = 0;
  different = 0;
  /** The first of those that differ. */
  readonly differences: ReplyDifference[] = [];

  constructor(
    private readonly target: ReplayTarget,
    private readonly options: ReplayOptions = {},
  ) {}

  async run(steps: Step[]): Promise<void> {
    const { target, options } = this;
    let start: Moment | undefined;
    let change: Moment | undefined;
    for (const [index, step] of steps.entries()) {
      const { time, request: frame } = step;
      const request = decodeRequest(frame);
      const isSettling = change !== undefined && !((time ?? 0) - (change.recorded ?? 0) > SETTLE_MS);
      if (options.timed && start) await this.waitFor(time, start, Infinity);
      // Even in order, a change gets the time that it had, or the next request would find it half done.
      if (change) await this.waitFor(time, change, SETTLE_MS);
      if (step.followsGap) target.gap?.();
      const sent = { recorded: time, actual: target.now() };
      start ??= sent;
      const isRead = isKnownRead(request, target.dialect);
      let got = await target.exchange(request);
      this.exchanges++;
      if (!isRead && got?.[2] === Status.OK) change = sent;
      // A sender that polls for a change asks as often as it takes, so only its last answer must be the same.
      const isPollOf = (other: Step | undefined) => isRead && isSettling && other?.request.equals(frame);
      if (isPollOf(steps[index + 1])) continue;
      const pollUntil = change && isPollOf(steps[index - 1]) ? change.actual + SETTLE_MS : -Infinity;
      while (!this.matches(step, request, got) && target.now() < pollUntil) {
        await target.sleep(POLL_MS);
        got = await target.exchange(request);
      }
      if (!step.reply) this.uncompared++;
      else if (!this.matches(step, request, got) && ++this.different <= MOST_LISTED)
        this.differences.push({ exchange: this.exchanges, request: frame, expected: step.reply, got });
    }
  }

  /** Waits until as long has passed since `since` as had in the capture, but at most `longestMs` in all. */
  private async waitFor(time: number | undefined, since: Moment, longestMs: number): Promise<void> {
    if (time === undefined || since.recorded === undefined) return;
    const remaining = since.actual + Math.min(time - since.recorded, longestMs) - this.target.now();
    if (remaining > 0) await this.target.sleep(remaining);
  }

  private matches({ reply }: Step, request: Request, got: Buffer | undefined): boolean {
    if (!reply || !got) return !reply;
    const { ignoresPayload = isLiveFigure } = this.options;
    return got.equals(reply) || (haveSameLayout(got, reply) && ignoresPayload(request));
  }
}
