import { setTimeout as delay } from "node:timers/promises";
import { uptimeMs } from "../../core/clock.ts";
import { Failure } from "../../core/failure.ts";
import { commandName, findCommand } from "../protocol/commands/catalog.ts";
import { type Call, READS } from "../protocol/commands/operations.ts";
import { asksForResend, Status, statusName } from "../protocol/commands/status.ts";
import type { Dialect, Reply } from "../protocol/frames.ts";
import { JobChanges } from "./job-changes.ts";
import { type Link, type LinkObserver, NoReply } from "./link.ts";
import { probe } from "./probe.ts";

export const TIMEOUT_MS = 500;
export const FLASH_TIMEOUT_MS = 1500;
export const MAX_ATTEMPTS = 3;
const MAX_RESENDS = 5;
const FIRST_BACKOFF_MS = 10;
/** The device takes the bulk buffer from a USB program that has left it idle for 3 s. */
const BULK_LOCK_MS = 3300;
const LONGEST_BACKOFF_MS = 160;
/** Firmware can be replaced while the adapter stays plugged in, and paged frames would harm flat firmware. */
const REPROBE_AFTER_MS = 2000;

/** Over USB, paged firmware gives its general BUSY for this. */
const isBulkLocked = ({ code }: Call, status: number) =>
  status === Status.BULK_LOCKED || (status === Status.COMMAND_BUSY && code === READS.bulk.paged);

/** The device answered with a status that sending again will not change. */
export class Refused extends Failure {
  constructor(
    call: Call,
    readonly status: number,
  ) {
    super("failed", `The device refused ${commandName(call)} with ${statusName(status)}.`, {
      hint: asksForResend(status)
        ? "It kept asking for the request again. 'dspi doctor' checks the line; another controller may be busy with it."
        : "Its firmware may lack this command. 'dspi status' shows the version.",
    });
  }
}

/** The device will never take this request, as opposed to being busy or having heard it damaged. */
export const isFinalRefusal = (error: unknown) => error instanceof Refused && !asksForResend(error.status);

/** The device has been asked several times over and has not answered at all. */
export class Silent extends NoReply {}

/** A link to a device whose dialect is known. It fences after a lost reply, and repeats what is safe to repeat. */
export class Session {
  /** Overrides every timeout. */
  timeoutMs: number | undefined;
  /** What the present job may have done to the device. */
  changes = new JobChanges();
  /** How many replies this job has lost. The device may have restarted at any of them. */
  lostReplies = 0;
  private identified: Dialect | undefined;
  private lastReplyAt = 0;

  constructor(
    readonly link: Link,
    private readonly observer: Pick<LinkObserver, "fault">,
  ) {}

  get knownDialect(): Dialect | undefined {
    return this.identified;
  }

  get dialect(): Dialect {
    if (!this.identified) throw new Silent(this.link);
    return this.identified;
  }

  /** Call before each job. Gives true if the device was identified afresh, and so may be another one. */
  async begin(): Promise<boolean> {
    this.changes = new JobChanges();
    this.lostReplies = 0;
    const isFresh =
      !this.identified || this.link.isInDoubt || uptimeMs() - this.lastReplyAt > REPROBE_AFTER_MS;
    if (!isFresh) return false;
    this.identified = undefined;
    this.identified = await this.retryUntilSilent(() => probe(this.link, this.timeoutMs ?? TIMEOUT_MS));
    this.lastReplyAt = uptimeMs();
    return true;
  }

  /** Sends a call that is safe to repeat, and gives the payload of its reply. */
  async ask(call: Call, timeoutMs?: number): Promise<Buffer> {
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.send(call, timeoutMs);
      } catch (error) {
        if (!isLostReply(error) || attempt === MAX_ATTEMPTS) throw error;
      }
    }
  }

  /** Sends a call so that it runs at most once. After `NoReply` it may or may not have run. */
  async send(call: Call, timeoutMs?: number): Promise<Buffer> {
    const { status, payload } = await this.exchange(call, timeoutMs);
    if (isBulkLocked(call, status))
      throw new Failure(
        "busy",
        "Another controller is holding the device's buffer for whole-state transfers.",
        {
          hint: "Close DSPi Console or whatever else controls the device, and try again.",
        },
      );
    if (status !== Status.OK) throw new Refused(call, status);
    return payload;
  }

  /** As `send`, but a refusal is a reply like any other. */
  async exchange(call: Call, timeoutMs?: number): Promise<Reply> {
    const command = findCommand(call);
    const expectation = {
      timeoutMs: this.timeoutMs ?? timeoutMs ?? (command?.writesFlash ? FLASH_TIMEOUT_MS : TIMEOUT_MS),
      accepts: (reply: Reply) => couldAnswer(call, reply),
    };
    for (let resends = 0, began = uptimeMs(); ; resends++) {
      if (this.link.isInDoubt) await this.settle();
      const beforeRequest = this.changes.checkpoint();
      if (command?.changes ?? true) this.changes.markSent();
      const reply = await this.link.exchange(call, expectation).catch((error) => {
        if (error instanceof NoReply) this.lostReplies++;
        throw error;
      });
      this.lastReplyAt = uptimeMs();
      if (reply.status !== Status.OK) beforeRequest.markUnchanged();
      if (!asksForResend(reply.status)) return reply;
      this.observer.fault(reply.status === Status.CRC_ERROR ? "damaged_request" : "device_busy");
      if (isBulkLocked(call, reply.status) ? uptimeMs() - began > BULK_LOCK_MS : resends >= MAX_RESENDS)
        return reply;
      await delay(Math.min(FIRST_BACKOFF_MS * 2 ** resends, LONGEST_BACKOFF_MS));
    }
  }

  /** Makes sure that no earlier reply is still to come. */
  async settle(): Promise<void> {
    const { dialect } = this;
    await this.retryUntilSilent(() => this.link.settle(dialect, this.timeoutMs ?? TIMEOUT_MS));
  }

  private async retryUntilSilent<T>(step: () => Promise<T>): Promise<T> {
    for (let attempt = 1; attempt <= MAX_ATTEMPTS; attempt++) {
      try {
        return await step();
      } catch (error) {
        if (!isLostReply(error)) throw error;
      }
    }
    throw new Silent(this.link);
  }
}

/** One reply is missing, and the device may well answer the next request. */
export const isLostReply = (error: unknown) => error instanceof NoReply && !(error instanceof Silent);

function couldAnswer({ type, length, shortest }: Call, reply: Reply): boolean {
  if (reply.type !== type) return false;
  if (type === "set" || reply.status !== Status.OK) return true;
  return reply.payload.length >= shortest && (length === 0 || reply.payload.length <= length);
}
