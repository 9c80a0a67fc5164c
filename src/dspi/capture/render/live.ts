import type { Output } from "../../../cli/output.ts";
import { Analyser } from "../analyse/analyser.ts";
import { type GapFinding, preciseNow, type TrafficChannel, type TrafficSink } from "../traffic.ts";
import type { Report } from "./report.ts";

const TICK_MS = 100;
/** With this much output unread, frames are counted and saved but not printed. */
const MOST_UNREAD = 1 << 20;

/** Analyses and prints traffic as it comes. A slow reader of the output never holds up the source. */
export class LiveView implements TrafficSink {
  private readonly analyser: Analyser;
  private readonly stdout: NodeJS.WriteStream;
  private readonly ticker = setInterval(() => this.noteSilence(), TICK_MS);
  /** How far the source's clock is from our steady one. */
  private clockOffset = preciseNow() - performance.now();
  private silentTicks = 0;
  private isPrintDue = false;
  private hasEnded = false;
  /** The link has dropped, and no byte has passed since. */
  private isDown = false;

  constructor(
    io: Output,
    private readonly report: Report,
    private readonly capture: TrafficSink | undefined,
    private readonly onComplete: () => void,
  ) {
    this.analyser = new Analyser(report);
    this.stdout = io.stdout.node();
    // Node's writes to a terminal block, so Ctrl-S or a stalled SSH session would stop a proxy.
    (this.stdout as { _handle?: { setBlocking(blocks: boolean): void } })._handle?.setBlocking(false);
  }

  bytes(channel: TrafficChannel, bytes: Buffer, time = preciseNow(), id?: string): void {
    if (this.hasEnded || this.report.isComplete) return;
    this.clockOffset = time - performance.now();
    this.silentTicks = 0;
    this.isDown = false;
    this.capture?.bytes(channel, bytes, time, id);
    this.analyser.bytes(channel, bytes, time, id);
    this.printSoon();
  }

  gap(missed: number, _time?: number, finding?: GapFinding): void {
    // One unplug can be noticed in several ways.
    if (this.hasEnded || (this.isDown && missed === 0)) return;
    this.isDown = finding !== undefined;
    this.capture?.gap(missed, this.now, finding);
    this.analyser.gap(missed, this.now, finding);
    this.printSoon();
  }

  end(): void {
    this.hasEnded = true;
    clearInterval(this.ticker);
    this.capture?.end(this.now);
    this.analyser.end(this.now);
  }

  private get now(): number {
    return this.clockOffset + performance.now();
  }

  /** Timers run before reads, so one silent tick may only mean that this process was held up. */
  private noteSilence(): void {
    if (++this.silentTicks > 2) this.analyser.passTime(this.now - TICK_MS);
    this.printSoon();
  }

  private printSoon(): void {
    if (this.isPrintDue) return;
    this.isPrintDue = true;
    setImmediate(() => {
      this.isPrintDue = false;
      this.report.isBehind = this.stdout.writableLength > MOST_UNREAD;
      this.report.flush();
      if (this.report.isComplete) this.onComplete();
    });
  }
}
