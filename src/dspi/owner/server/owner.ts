import type { Socket } from "node:net";
import { uptimeMs } from "../../../core/clock.ts";
import { Failure } from "../../../core/failure.ts";
import { type TraceFields, traceLine } from "../../../core/trace.ts";
import { VERSION } from "../../../core/version.ts";
import type { Dialect } from "../../protocol/frames.ts";
import { JOBS } from "../jobs.ts";
import {
  type ClientMessage,
  type Feed,
  type FeedItem,
  HEARTBEAT_MS,
  type JobMessage,
  PRIORITIES,
} from "../messages.ts";
import type { Port } from "../port.ts";
import { ClientSession } from "./client-session.ts";
import type { OpenLink } from "./connector.ts";

import type { PortOwnership } from "./election.ts";
import { JobQueue, type Ticket } from "./queue.ts";
import { Runner } from "./runner.ts";
import { Statistics } from "./statistics.ts";
import { TraceLog, traceLogFiles } from "./trace-log.ts";
import { UndoFile } from "./undo-file.ts";

/** How long a new owner waits for the command that started it. */
const FIRST_CLIENT_MS = 5000;
/** The number of a job that no client asked for. */
const NO_QUESTION = -1;

export interface OwnerOptions {
  baud: number;
  lingerMs: number;
  queueLimit: number;
  /** A service stays when idle, and is never replaced by a client. */
  isService: boolean;
  onTrace?: ((line: string) => void) | undefined;
}

export interface OwnerStatus extends Pick<Statistics, "outcomes" | "faults" | "waits" | "merged"> {
  pid: number;
  uid: number | undefined;
  version: string;
  port: string;
  baud: number;
  service: boolean;
  uptime_ms: number;
  port_open: boolean;
  dialect: Dialect | undefined;
  clients: number;
  current_job: { request_id: string; job: string } | undefined;
  queue_depth: number;
  queue_limit: number;
  oldest_wait_ms: number;
}

const now = () => performance.timeOrigin + performance.now();

/** The one process that opens a port. It serves its clients' jobs through one queue. */
export class Owner {
  /** Resolves once the port is free and a successor may start. */
  readonly stopped: Promise<void>;
  private readonly queue: JobQueue;
  private readonly runner: Runner;
  private readonly clients = new Set<ClientSession>();
  private readonly statistics = new Statistics();
  private readonly traceLog = new TraceLog();

  private beginStopping!: () => void;
  private isStopping = false;
  private lingerMs: number;
  private lingerUntil = 0;
  private idleTimer: NodeJS.Timeout;

  constructor(
    private readonly port: Port,
    private readonly ownership: PortOwnership,
    openLink: OpenLink,
    private readonly options: OwnerOptions,
  ) {
    this.lingerMs = options.lingerMs;
    this.queue = new JobQueue(options.queueLimit);
    this.runner = new Runner(this.queue, openLink, options.baud, new UndoFile(port))
      .on("fault", (kind) => this.statistics.faults[kind]++)
      .on("lost", () => this.publish("tap", () => ({ type: "link", time: now(), isOpen: false })))
      .on("started", (ms) => this.statistics.waited(ms))
      .on("merged", () => this.statistics.merged++)
      .on("ended", ({ job }, result) => this.publishChange(job, result))
      .on("bytes", (direction, bytes, id) =>
        this.publish("tap", () => ({
          type: "bytes",
          time: now(),
          direction,
          hex: bytes.toString("hex"),
          id,
        })),
      )
      .on("notification", (packet) =>
        this.publish("notifications", () => ({
          type: "notification",
          time: now(),
          hex: packet.toString("hex"),
        })),
      )
      .on("link", (isOpen) => this.publish("notifications", () => ({ type: "link", time: now(), isOpen })))
      .on("idle", () => {
        this.lingerUntil = uptimeMs() + this.lingerMs;
        this.checkIdle();
      });
    const heartbeat = setInterval(() => this.sendHeartbeats(), HEARTBEAT_MS);
    this.idleTimer = setTimeout(() => this.checkIdle(), FIRST_CLIENT_MS);
    this.stopped = new Promise<void>((resolve) => {
      this.beginStopping = resolve;
    })
      .then(() => this.shutDown())
      .finally(() => {
        clearInterval(heartbeat);
        process.off("uncaughtExceptionMonitor", this.recordCrash);
      });
    process.on("uncaughtExceptionMonitor", this.recordCrash);
    ownership.open((socket) => this.addClient(socket));
  }

  /** Ends the waiting jobs, lets the running one finish, and frees the port. */
  stop(): void {
    this.isStopping = true;
    this.ownership.stopAccepting();
    this.queue.withdrawAll(
      new Failure("cancelled", "The owner was stopped before this job began.", {
        fields: { reason: "owner_stopped" },
      }),
    );
    for (const client of this.clients) this.stopToneOf(client);
    this.beginStopping();
  }

  private async shutDown(): Promise<void> {
    clearTimeout(this.idleTimer);
    await this.runner.finish();
    this.traceLog.flush();
    this.ownership.release();
    await Promise.all([...this.clients].map(({ channel }) => channel.end()));
  }

  /** A background owner has no stderr, so the stack goes to the trace log and to the running job's client. */
  private readonly recordCrash = ({ stack }: Error): void => {
    const { current } = this.runner;
    if (current) current.trace("queue", "crashed", { stack });
    else this.traceLog.add(traceLine(Date.now(), "queue", { event: "crashed", stack }));
    this.traceLog.flush();
    for (const { channel } of this.clients) channel.flush();
  };

  private addClient(socket: Socket): void {
    const client: ClientSession = new ClientSession(socket, (message) => this.receive(client, message));
    const { baud, isService } = this.options;
    this.clients.add(client);
    client.channel.send({ type: "hello", version: VERSION, baud, pid: process.pid, isService });
    client.channel.flush();
    socket.on("close", () => {
      this.clients.delete(client);
      for (const ticket of [...client.tickets.values()]) this.cancel(ticket);
      this.stopToneOf(client);
      // A connection that sent nothing was only a check that we are alive, so keep waiting for the first client.
      if (socket.bytesRead > 0) this.checkIdle();
      else if (!this.isStopping) this.idleTimer.refresh();
    });
  }

  private receive(client: ClientSession, message: ClientMessage): void {
    const { n } = message;
    switch (message.type) {
      case "job":
        // A stopping owner does not answer. The client sees it hang up, and sends the job to the next owner.
        if (!this.isStopping) this.accept(client, n, message);
        break;
      case "cancel":
        this.cancel(client.tickets.get(n));
        break;
      case "status":
        client.answer(n, this.status());
        break;
      case "subscribe":
        client.feeds.add(message.feed);
        client.answer(n, {});
        break;
      case "flushTraceLog":
        this.traceLog.flush();
        client.answer(n, { files: traceLogFiles() });
        break;
      case "stop": {
        const stopping = !message.onlyIfIdle || (this.runner.isIdle && !this.options.isService);
        client.answer(n, { stopping });
        if (stopping) this.stop();
        break;
      }
      default:
        client.answer(n, new Failure("invalid", "The owner does not know this request."));
    }
  }

  private accept(client: ClientSession, n: number, job: JobMessage): void {
    if (
      !Object.hasOwn(JOBS, job.kind) ||
      !PRIORITIES.includes(job.priority) ||
      !Number.isFinite(new Date(job.receivedAt).getTime())
    ) {
      client.answer(
        n,
        new Failure("invalid", "The owner does not know this job.", { hint: "Run 'dspi owner stop'." }),
      );
      return;
    }
    const pollLines: string[] = [];
    const log = (layer: string, event: string, details?: TraceFields, time = Date.now()) => {
      const line = traceLine(time, layer, { request_id: job.id, event, ...details });
      if (job.isPoll) pollLines.push(line);
      else this.traceLog.add(line);
      this.options.onTrace?.(line);
      // The client prints its own `received` and `done` lines.
      if (job.trace && layer !== job.origin) client.channel.send({ type: "trace", n, line }, true);
    };
    const ticket: Ticket = {
      job,
      queuedAt: uptimeMs(),
      trace: log,
      announce: () => {
        if (job.kind === "startTone") client.toneJob = job;
        client.channel.send({ type: "started", n });
        return client.channel.deliver();
      },
      finish: (result) => {
        const { outcome, message } =
          result instanceof Failure ? result : { outcome: "ok" as const, message: undefined };
        log(job.origin, "done", { outcome, ms: Date.now() - job.receivedAt, message });
        if (job.isPoll) this.traceLog.addPoll(pollLines, outcome);
        if (job.kind === "stopTone" && outcome === "ok") client.toneJob = undefined;
        this.statistics.ended(outcome);
        client.tickets.delete(n);
        client.answer(n, result);
      },
    };
    log(job.origin, "received", { job: job.kind, port: this.port.name }, job.receivedAt);
    if (!this.options.isService) this.lingerMs = job.lingerMs ?? this.lingerMs;
    client.tickets.set(n, ticket);
    this.queue.add(ticket);
    this.runner.wake();
  }

  /** A client that was killed cannot stop its test signal, and nor can one whose owner is stopping. */
  private stopToneOf(client: ClientSession): void {
    const { toneJob } = client;
    if (!toneJob) return;
    client.toneJob = undefined;
    const job = { ...toneJob, input: undefined, receivedAt: Date.now(), trace: false };
    this.accept(client, NO_QUESTION, { ...job, kind: "stopTone", priority: "high" });
  }

  private cancel(ticket: Ticket | undefined): void {
    if (ticket)
      this.queue.withdraw(ticket, new Failure("cancelled", "The job was withdrawn before it began."));
  }

  private publish(feed: Feed, item: () => FeedItem): void {
    for (const client of this.clients) if (client.feeds.has(feed)) client.feed(item());
  }

  private publishChange({ id, kind }: JobMessage, answer: object | Failure): void {
    if (!JOBS[kind].changes) return;
    if (answer instanceof Failure && !["failed", "uncertain"].includes(answer.outcome)) return;
    const result = answer instanceof Failure ? undefined : answer;
    this.publish("changes", () => ({ type: "change", time: now(), id, kind, result }));
  }

  private sendHeartbeats(): void {
    for (const { channel } of this.clients) if (channel.backlog === 0) channel.send({ type: "heartbeat" });
  }

  /** Once the linger has passed: exits if no client is connected, else closes the port unless one watches it. */
  private checkIdle(): void {
    if (!this.runner.isIdle || this.isStopping) return;
    const remainingMs = this.lingerUntil - uptimeMs();
    if (remainingMs > 0) {
      clearTimeout(this.idleTimer);
      this.idleTimer = setTimeout(() => this.checkIdle(), remainingMs);
    } else if (this.clients.size === 0 && !this.options.isService) this.stop();
    else if (![...this.clients].some(({ feeds }) => feeds.has("notifications"))) void this.runner.closeLink();
  }

  private status(): OwnerStatus {
    const { current, device } = this.runner;
    const { outcomes, faults, waits, merged } = this.statistics;
    const oldest = [...this.queue.waiting()].reduce((at, { queuedAt }) => Math.min(at, queuedAt), uptimeMs());
    return {
      pid: process.pid,
      uid: process.geteuid?.(),
      version: VERSION,
      port: this.port.name,
      baud: this.options.baud,
      service: this.options.isService,
      uptime_ms: Math.round(uptimeMs()),
      port_open: device !== undefined,
      dialect: device?.session.knownDialect,
      clients: this.clients.size - 1,
      current_job: current && { request_id: current.job.id, job: current.job.kind },
      queue_depth: this.queue.depth,
      queue_limit: this.queue.limit,
      oldest_wait_ms: Math.round(uptimeMs() - oldest),
      waits,
      outcomes,
      merged,
      faults,
    };
  }
}
