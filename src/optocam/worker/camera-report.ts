import { VERSION } from "../../core/version.ts";
import { spaceOf } from "../local/card.ts";
import type { CameraReport } from "../queue/camera-report.ts";
import type { Scanner } from "./intake/scanner.ts";

export function reportOf({ folder, notQueued }: Scanner): CameraReport {
  const report = { version: VERSION, not_queued: notQueued };
  try {
    return { ...report, ...spaceOf(folder) };
  } catch {
    // The card has failed or been taken out, which the scan reports.
    return report;
  }
}
