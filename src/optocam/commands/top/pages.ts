// The pages that `top` shows about one photo or camera.
import { wrap } from "../../../cli/wrap.ts";
import { Failure } from "../../../core/failure.ts";
import { printable } from "../../../core/text.ts";
import { labelOf } from "../../maintenance/cameras.ts";
import type { Incident } from "../../maintenance/incidents.ts";
import type { Status } from "../../maintenance/status.ts";
import { historyOf } from "../../queue/history.ts";
import { findPreview, readPreview } from "../../queue/previews.ts";
import { ago, freeSpace, versionOf } from "../status/cells.ts";
import type { CameraRow, Page } from "./state.ts";

const textPage = (title: string, text: string[]): Page => ({
  title,
  top: 0,
  draw: ({ columns }) => text.flatMap((line) => wrap(printable(line), columns).split("\n")),
});

export async function previewPage({ queue, imageId }: Incident): Promise<Page> {
  const preview = await findPreview(queue, { imageId });
  const jpeg = preview && (await readPreview(queue, preview));
  if (!jpeg) throw new Failure("invalid", "Redis has no preview of it. A camera sends them with --previews.");
  const { decodePreview, drawPicture } = await import("../shared/picture.ts");
  const picture = decodePreview(jpeg);
  return {
    title: `Preview of ${imageId}`,
    top: 0,
    draw: (size, inColour) => drawPicture(picture, size, inColour),
  };
}

export async function tracePage({ queue, imageId, state, reason }: Incident): Promise<Page> {
  const steps = (await historyOf(queue, imageId)).map(({ at, event, consumer, key, reason }) =>
    [new Date(at).toISOString(), event, reason ?? key ?? consumer].filter(Boolean).join("  "),
  );
  return textPage(`Trace of ${imageId}`, [`${state}: ${reason}`, "", ...steps]);
}

export function cameraPage(camera: CameraRow, { faults, warnings }: Status): Page {
  const { now, report, storeError, badRecords, unreadableReports = {} } = camera;
  return textPage(labelOf(camera), [
    `Seen ${ago(now, camera.seenAt)}. Stored a photo ${ago(now, camera.storedAt)}.`,
    ...(report ? [`Version ${versionOf(report)}, with ${freeSpace(camera)} free on its card.`] : []),
    ...(storeError ? [`Store: ${storeError}`] : []),
    ...(badRecords ? [`Bad records: ${badRecords}`] : []),
    ...Object.values(unreadableReports).map(({ first }) => `Unreadable: ${first}`),
    "",
    ...(faults.length + warnings.length > 0 ? ["In the whole fleet:"] : []),
    ...faults.map(({ message, hint }) => `fault: ${message} ${hint}`),
    ...warnings.map(({ message, hint }) => `warning: ${message} ${hint}`),
  ]);
}
