// Polls a device, and says what is new each time.
import type { Sample } from "../device/diagnostics/sample.ts";
import { aroundFaults, CONTEXT_LINES, faultIn, isSerialLine } from "../owner/fault-frames.ts";
import { newRequestId } from "../owner/request-id.ts";
import { ChangeFinder } from "./changes.ts";
import { eventAt, type MonitorEvent } from "./events.ts";
import { Outage, transientFailure, wasNotRun } from "./outage.ts";

export type ReadSample = (options: { id: string; onTrace: (line: string) => void }) => Promise<Sample>;

export class Monitor {
  /** How many polls were answered. */
  polls = 0;
  private readonly outage = new Outage();
  private readonly changes = new ChangeFinder();
  /** The end of the poll before, for a fault at the start of this one. */
  private earlierFrames: string[] = [];

  constructor(
    private readonly readSample: ReadSample,
    private readonly port: string | undefined,
  ) {}

  /** Throws if the first poll fails, since that is more often a wrong port than an outage. */
  async poll(): Promise<MonitorEvent[]> {
    const [id, began] = [newRequestId(), Date.now()];
    const lines: string[] = [];
    const onTrace = (line: string) => isSerialLine(line) && lines.push(line);
    const frames = (hasFailed: boolean) => aroundFaults([...this.earlierFrames, ...lines], hasFailed);
    let sample: Sample;
    try {
      sample = await this.readSample({ id, onTrace });
    } catch (error) {
      if (this.polls === 0) throw error;
      const failure = transientFailure(error);
      const lost = wasNotRun(failure) ? undefined : this.outage.lost(failure.message, began);
      return lost ? [{ ...lost, request_id: id, frames: frames(true) }] : [];
    }
    const time = Date.now();
    const events: MonitorEvent[] = [];
    const { source, sample_rate, lock, preset } = sample;
    if (this.polls++ === 0)
      events.push(eventAt(time, { event: "started", port: this.port, source, sample_rate, lock, preset }));
    const back = this.outage.back();
    const faults = [...new Set(lines.flatMap((line) => faultIn(line) ?? []))];
    if (back) events.push(back);
    else if (faults.length > 0)
      events.push(eventAt(time, { event: "link_fault", faults, request_id: id, frames: frames(false) }));
    this.earlierFrames = lines.slice(-CONTEXT_LINES).filter((line) => !faultIn(line));
    return [...events, ...this.changes.next(sample, time).map((body) => eventAt(time, body))];
  }
}
