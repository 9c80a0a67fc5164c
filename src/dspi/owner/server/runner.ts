import { EventEmitter } from "node:events";
import { uptimeMs } from "../../../core/clock.ts";
import { Failure } from "../../../core/failure.ts";
import { Device } from "../../device/device.ts";
import { changeSettings } from "../../device/settings/change.ts";
import type { UndoLog } from "../../device/settings/undo-log.ts";
import { applyFoundSlot } from "../../device/slots/apply-slot.ts";
import type { LinkObserver, WireFault } from "../../link/link.ts";
import { Session, Silent } from "../../link/session.ts";
import { decodeNotification } from "../../protocol/notifications.ts";
import { jobOfKind } from "../jobs.ts";
import type { OpenLink } from "./connector.ts";
import { mergeableRun, mergedSteps, nextSharedLoad } from "./merge.ts";
import type { JobQueue, Ticket } from "./queue.ts";

interface RunnerEvents {
  bytes: [direction: "tx" | "rx", bytes: Buffer, id: string | undefined];
  notification: [packet: Buffer];
  fault: [WireFault];
  link: [isOpen: boolean];
  /** The link has dropped, and was not closed by us. */
  lost: [];
  started: [waitedMs: number];
  merged: [];
  /** For merged jobs, only the first. */
  ended: [ticket: Ticket, result: object | Failure];
  idle: [];
}

const isLinkDead = (error: unknown) =>
  error instanceof Silent || (error instanceof Failure && error.outcome === "disconnected");

/** Works through the queue, one job at a time. It opens the link when a job needs it. */
export class Runner extends EventEmitter<RunnerEvents> {
  /** The job that the link is serving. */
  current: Ticket | undefined;
  device: Device | undefined;
  private draining: Promise<void> | undefined;
  private closing: Promise<unknown> | undefined;

  private readonly observer: LinkObserver = {
    bytes: (direction, bytes, id) => this.emit("bytes", direction, bytes, id ?? this.current?.job.id),
    trace: (event, fields) => this.current?.trace("serial", event, fields),
    fault: (kind) => this.emit("fault", kind),
    notification: (packet) => {
      if (decodeNotification(packet)) this.emit("notification", packet);
    },
    lost: () => {
      this.emit("lost");
      void this.closeLink();
    },
  };

  constructor(
    private readonly queue: JobQueue,
    private readonly openLink: OpenLink,
    private readonly baud: number,
    private readonly undoLog?: UndoLog,
  ) {
    super();
  }

  get isIdle(): boolean {
    return !this.draining;
  }

  /** Call after adding to the queue. */
  wake(): void {
    // Waiting a moment lets requests that arrived together be seen together.
    this.draining ??= Promise.resolve().then(() => this.drain());
  }

  async finish(): Promise<void> {
    await this.draining;
    await this.closeLink();
  }

  async closeLink(): Promise<void> {
    const { device } = this;
    this.device = undefined;
    if (device) this.closing = device.session.link.close().then(() => this.emit("link", false));
    await this.closing;
  }

  private async drain(): Promise<void> {
    for (let [head] = this.queue.waiting(); head; [head] = this.queue.waiting()) {
      const run = mergeableRun(this.queue);
      if (run.length < 2) await this.runAlone(head);
      else if (head.job.kind === "applySlot") await this.runSharedLoads(run);
      else await this.runSteps(run);
    }
    this.current = undefined;
    this.draining = undefined;
    this.emit("idle");
  }

  private async runAlone(ticket: Ticket): Promise<void> {
    if (await this.start(ticket, jobOfKind(ticket.job.kind).changes)) await this.runStarted(ticket);
  }

  private async runStarted(ticket: Ticket): Promise<void> {
    const { kind, input } = ticket.job;
    this.answer(
      [ticket],
      await this.attempt(ticket, (device) => jobOfKind(kind).run(device, input, this.undoLog)),
    );
  }

  private async runSharedLoads(run: Ticket[]): Promise<void> {
    for (let waiting = run; waiting[0]; waiting = waiting.filter((ticket) => this.queue.has(ticket))) {
      let sharing: Ticket[] | undefined;
      const result = await this.attempt(waiting[0], async (device) => {
        const load = await nextSharedLoad(device, this.queue, waiting);
        sharing = await this.startMerged(load?.tickets ?? []);
        if (!load || !sharing[0]) return {};
        this.current = sharing[0];
        return applyFoundSlot(device, load, this.undoLog);
      });
      this.answer(sharing ?? waiting.filter((ticket) => this.queue.take(ticket)), result);
    }
  }

  private async runSteps(run: Ticket[]): Promise<void> {
    const [first, ...others] = await this.startMerged(run);
    if (!first) return;
    const change = mergedSteps([first, ...others]);
    const result = await this.attempt(first, (device) => changeSettings(device, change, this.undoLog));
    if (!(result instanceof Failure && result.outcome === "invalid"))
      return this.answer([first, ...others], result);
    // Nothing was written. The sum was refused, but the first steps may be allowed.
    for (const ticket of [first, ...others]) await this.runStarted(ticket);
  }

  /** Gives those that have started. The first does the work of all. */
  private async startMerged(tickets: Ticket[]): Promise<Ticket[]> {
    const hasStarted = await Promise.all(tickets.map((ticket) => this.start(ticket, true)));
    const started = tickets.filter((_, index) => hasStarted[index]);
    for (const follower of started.slice(1)) {
      follower.trace("queue", "merged", { merged_into: started[0]?.job.id });
      this.emit("merged");
    }
    return started;
  }

  private async start(ticket: Ticket, changes: boolean): Promise<boolean> {
    if (!this.queue.take(ticket)) return false;
    if (changes && !(await ticket.announce())) {
      ticket.finish(new Failure("cancelled", "The caller had stopped listening, so the job did not run."));
      return false;
    }
    const waitedMs = uptimeMs() - ticket.queuedAt;
    ticket.trace("queue", "started", { waited_ms: Math.round(waitedMs * 10) / 10 });
    this.emit("started", waitedMs);
    return true;
  }

  private answer(tickets: Ticket[], result: object | Failure): void {
    this.current = undefined;
    if (tickets[0]) this.emit("ended", tickets[0], result);
    for (const ticket of tickets) ticket.finish(result);
  }

  private async attempt(
    ticket: Ticket,
    work: (device: Device) => Promise<object>,
  ): Promise<object | Failure> {
    this.current = ticket;
    let { device } = this;
    try {
      device ??= await this.open();
      device.session.timeoutMs = ticket.job.timeoutMs;
      await device.begin();
      return await work(device);
    } catch (error) {
      if (error instanceof Error && !(error instanceof Failure))
        ticket.trace("queue", "crashed", { stack: error.stack });
      // One caller's short --timeout is no proof that the link is dead for the others.
      const isProven = !(error instanceof Silent) || ticket.job.timeoutMs === undefined;
      if (!device || (isLinkDead(error) && isProven)) this.queue.withdrawAll(Failure.from(error));
      return device?.session.changes.failureFor(error) ?? Failure.from(error);
    }
  }

  private async open(): Promise<Device> {
    await this.closing;
    this.device = new Device(new Session(await this.openLink(this.observer, this.baud), this.observer));
    this.emit("link", true);
    return this.device;
  }
}
