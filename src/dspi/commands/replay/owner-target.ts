import { Failure } from "../../../core/failure.ts";
import { pause } from "../../../core/wait.ts";
import type { ReplayTarget } from "../../capture/replay/replay.ts";
import { isKnownRead, type RawExchange } from "../../device/diagnostics/raw.ts";
import type { RunJob } from "../../owner/jobs.ts";
import { WAIT_MS } from "../../owner/limits.ts";
import { hexCode } from "../../protocol/commands/catalog.ts";
import { Status } from "../../protocol/commands/status.ts";
import type { Dialect, Request } from "../../protocol/frames.ts";

/** A device that misses this many reads in a row has stopped answering. */
const MOST_MISSED = 3;

/**
 * Each request is a job of its own, as from `dspi raw`. The link is then free during a pause, and the owner
 * checks each request against the firmware that is there at that moment.
 */
export class OwnerTarget implements ReplayTarget {
  private hasChanged = false;
  private missed = 0;

  constructor(
    readonly dialect: Dialect,
    private readonly run: RunJob,
    private readonly signal: AbortSignal,
    private readonly onExchange: () => void,
  ) {}

  now = () => performance.now();

  sleep(ms: number): Promise<void> {
    return pause(Math.min(Math.ceil(ms), WAIT_MS.max), this.signal);
  }

  async exchange(request: Request): Promise<Buffer | undefined> {
    const { type, code, value, length, payload } = request;
    const force = !isKnownRead(request, this.dialect);
    const input = { command: hexCode(code), type, value, length, data: payload.toString("hex"), force };
    if (this.signal.aborted) throw new Failure("cancelled", "Stopped before the end of the capture.");
    this.onExchange();
    const exchange = await this.run(force ? "rawForced" : "rawRead", input).catch((error) => {
      if (error instanceof Failure && "reply" in error.fields) return error.fields as RawExchange;
      if (error instanceof Failure && error.outcome === "timeout" && !force && ++this.missed < MOST_MISSED)
        return undefined;
      throw error;
    });
    if (!exchange) return undefined;
    const reply = Buffer.from(exchange.reply, "hex");
    this.missed = 0;
    this.hasChanged ||= force && reply[2] === Status.OK;
    return reply;
  }

  /** Most outcomes promise that the device is unchanged, which is untrue once an earlier request has changed it. */
  failureFor(error: unknown): Failure {
    const failure = Failure.from(error);
    if (!this.hasChanged) return failure;
    return new Failure(
      "uncertain",
      `The replay ended early, after it had changed the device. ${failure.message}`,
      {
        hint: "'dspi status' and 'dspi get' show the device's state.",
      },
    );
  }
}
