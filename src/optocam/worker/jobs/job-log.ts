import type { TraceFields } from "../../../core/trace.ts";
import type { Log, LogLevel } from "../settings.ts";
import type { FinishedJob, Job } from "./job.ts";

/** Writes the log lines that are about one job. */
export class JobLog {
  constructor(
    private readonly log: Log,
    private readonly consumer: string,
    private readonly isTracing: boolean,
  ) {}

  write(level: LogLevel, event: string, { entry }: Job, fields?: TraceFields): void {
    if (level === "step" && !this.isTracing) return;
    const image_id = entry.fields.image_id || `entry:${entry.id}`;
    this.log(level, event, { image_id, consumer: this.consumer, retry_count: entry.retries, ...fields });
  }

  committed(job: FinishedJob, isOurs: boolean): void {
    const { result } = job.state;
    if (result.kind !== "stored") {
      const needsPerson = result.kind === "failed" || result.kind === "dead";
      const isRepeat = result.kind === "waiting" && result.reason === job.entry.reason;
      const level = needsPerson ? "warning" : isRepeat ? "step" : "info";
      if (isOurs) this.write(level, result.kind, job, { reason: result.reason });
    } else if (result.forgotten) {
      this.write("info", "forgotten", job, { key: result.key });
    } else {
      const { key, size, written, damaged } = result;
      this.write("info", written ? "uploaded" : "already_stored", job, { key, bytes: size });
      if (isOurs) this.write("step", "acknowledged", job);
      if (damaged && written)
        this.write("warning", "damaged", job, { reason: "the file ends early; it was stored as it is" });
    }
  }
}
