// How a camera reads in the tables of `status` and `top`.
import { printable } from "../../../core/text.ts";
import { labelOf } from "../../maintenance/cameras.ts";
import type { CameraStatus } from "../../maintenance/status.ts";
import type { CameraReport } from "../../queue/camera-report.ts";
import { unreadableCount } from "../../queue/health.ts";
import { size, span } from "../shared/format.ts";

export const ago = (now: number, time: number | undefined) =>
  time === undefined ? "never" : `${span(now - time)} ago`;

export const nameOf = (reading: CameraStatus) => printable(labelOf(reading)) || "(no camera)";

export const freeSpace = ({ report }: CameraStatus) =>
  report?.free_bytes === undefined ? "-" : size(report.free_bytes);

export const versionOf = (report: CameraReport | undefined) => printable(report?.version.slice(0, 20) ?? "-");

/** The worst that is wrong with a camera and that no number in its row shows. */
export function markOf(reading: CameraStatus): string {
  if (reading.badRecords) return "bad records";
  if (reading.isSilent) return "silent";
  if (reading.storeError) return "store error";
  if (unreadableCount(reading) > 0) return "unreadable";
  return reading.isCardFull ? "card full" : "";
}

export const worstFirst = <T extends CameraStatus>(readings: T[]) =>
  readings.toSorted(
    (a, b) =>
      Number(markOf(b) !== "") - Number(markOf(a) !== "") ||
      b.dead - a.dead ||
      b.backlog.stuck - a.backlog.stuck ||
      b.backlog.oldestMs - a.backlog.oldestMs,
  );
