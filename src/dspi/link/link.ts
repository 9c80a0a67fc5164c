import { Failure } from "../../core/failure.ts";
import type { TraceFields } from "../../core/trace.ts";
import type { Dialect, Reply, Request } from "../protocol/frames.ts";

/** Each kind of trouble on the wire that we count. */
export const WIRE_FAULTS = {
  timeout: "requests with no reply in time",
  bad_crc: "damaged or cut frames from the device",
  noise: "runs of bytes that were no frame",
  stray_reply: "late or unasked replies, all dropped",
  echo: "our own requests heard back",
  damaged_request: "requests that the device found damaged",
  device_busy: "requests that the device was too busy for",
  disconnect: "times the link dropped",
} as const;

export type WireFault = keyof typeof WIRE_FAULTS;

/** The events of a link. */
export interface LinkObserver {
  /** Raw traffic, as it was written or read. `id` is given where it is not that of the running job. */
  bytes(direction: "tx" | "rx", bytes: Buffer, id?: string): void;
  trace(event: string, fields: TraceFields): void;
  fault(kind: WireFault): void;
  notification(packet: Buffer): void;
  /** The link has dropped and has closed itself. */
  lost(): void;
}

const ignore = () => {};
export const NO_OBSERVER: LinkObserver = {
  bytes: ignore,
  trace: ignore,
  fault: ignore,
  notification: ignore,
  lost: ignore,
};

export interface Expectation {
  /** Time allowed on top of the wire time. */
  timeoutMs: number;
  /** Could this be the reply to the request? */
  accepts(reply: Reply): boolean;
  /** Set where the reply cannot be mistaken, so that earlier ones can just be dropped. */
  isUnmistakable?: boolean;
}

/** A way to reach the device that carries one exchange at a time. */
export interface Link {
  readonly kind: "uart" | "usb";
  /** The time that one byte takes, or 0 where that is too short to matter. */
  readonly byteMs: number;
  /** Gives the reply, whatever its status. Throws `NoReply`, or a `disconnected` failure. */
  exchange(request: Request, expectation: Expectation): Promise<Reply>;
  /** True while a reply to an earlier request may still be on its way. */
  readonly isInDoubt: boolean;
  /** Makes sure that no earlier reply is still to come, or throws `NoReply`. */
  settle(dialect: Dialect, timeoutMs: number): Promise<void>;
  close(): Promise<void>;
}

/** The request was written, and no good reply came. It may or may not have run. */
export class NoReply extends Failure {
  constructor(link: Pick<Link, "kind">) {
    const check =
      link.kind === "usb"
        ? "the cable and the power"
        : "that its UART is switched on, then the wiring and --baud";
    super("timeout", "The device did not answer.", {
      hint: `Check ${check}. 'dspi doctor' looks for the cause.`,
    });
  }
}

export const disconnected = (reason: string) =>
  new Failure("disconnected", `The link to the device dropped (${reason}).`, {
    hint: "Check the cable. The next command opens the port again.",
  });
