import { Failure } from "../../../core/failure.ts";
import { plural } from "../../../core/text.ts";
import type { Core } from "../../sim/core.ts";

/** Counts what a host should never do to a device. Faults that the simulator makes itself are not among them. */
export class HostCheck {
  readonly totals = { requests: 0, overlaps: 0, damaged: 0, hazards: 0 };
  /** By what was wrong, such as `bulk SET`. */
  private readonly findings: Record<string, number> = {};

  constructor(core: Core) {
    core.on("record", ({ event, what = "two requests in flight" }) => {
      if (event === "request") this.totals.requests++;
      else if (event === "overlap") this.count("overlaps", `overlap: ${what}`);
      else if (event === "damaged") this.count("damaged", `damaged frame: ${what}`);
      else if (event === "hazard") this.count("hazards", `hazard: ${what}`);
    });
  }

  get failure(): Failure | undefined {
    const { totals, findings } = this;
    const found = Object.entries(findings).map(([finding, count]) => `${finding} (${count})`);
    if (found.length === 0) return undefined;
    return new Failure(
      "failed",
      `In ${plural(totals.requests, "request")}, the device saw ${found.join("; ")}.`,
      {
        hint: "--record lists each with its time, and --save keeps the bytes for 'dspi decode'.",
        fields: { ...totals, findings },
      },
    );
  }

  private count(total: keyof HostCheck["totals"], finding: string): void {
    this.totals[total]++;
    this.findings[finding] = (this.findings[finding] ?? 0) + 1;
  }
}
