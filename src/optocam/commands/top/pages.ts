// The pages that `top` shows about one photo or camera.
import { printable } from "../../../core/text.ts";
import type { Incident } from "../../maintenance/incidents.ts";
import type { Status } from "../../maintenance/status.ts";
import { historyOf } from "../../queue/history.ts";
import { ago, freeSpace, versionOf } from "../status/cells.ts";
import type { CameraRow } from "./state.ts";

export async function traceText({ queue, imageId, state, reason }: Incident): Promise<string[]> {
  const steps = (await historyOf(queue, imageId)).map(({ at, event, consumer, key, reason }) =>
    [new Date(at).toISOString(), event, reason ?? key ?? consumer].filter(Boolean).join("  "),
  );
  return [`${state}: ${reason}`, "", ...steps].map(printable);
}

export function cameraText(camera: CameraRow, { faults, warnings }: Status): string[] {
  const { now, report, storeError, badRecords, unreadableReports = {} } = camera;
  return [
    `Seen ${ago(now, camera.seenAt)}. Stored a photo ${ago(now, camera.storedAt)}.`,
    ...(report ? [`Version ${versionOf(report)}, with ${freeSpace(camera)} free on its card.`] : []),
    ...(storeError ? [`Store: ${storeError}`] : []),
    ...(badRecords ? [`Bad records: ${badRecords}`] : []),
    ...Object.values(unreadableReports).map(({ first }) => `Unreadable: ${first}`),
    "",
    ...(faults.length + warnings.length > 0 ? ["In the whole fleet:"] : []),
    ...faults.map(({ message, hint }) => `fault: ${message} ${hint}`),
    ...warnings.map(({ message, hint }) => `warning: ${message} ${hint}`),
  ].map(printable);
}
