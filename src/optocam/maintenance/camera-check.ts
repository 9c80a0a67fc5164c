// `doctor --from`: logs in to the camera and lists it, and fetches nothing.

import { plural } from "../../core/text.ts";
import type { PhotoFilter } from "../photos/filter.ts";
import type { SourceOptions } from "../sources/open.ts";
import { previewFetch } from "../sources/preview.ts";
import { failed, MOST_NAMED, ok, warning } from "./check.ts";

const CLOCK_TOLERANCE_MS = 10 * 60_000;

export async function checkCamera(options: SourceOptions, folder: string, filter: PhotoFilter) {
  const found = await previewFetch({ ...options, retriesLogin: true }, folder, filter);
  const results = [
    ok(`${found.label} holds ${plural(found.photos, "photo")}, ${found.wanted.length} of them new`),
    ...found.problems.slice(0, MOST_NAMED).map((problem) => failed(problem, "Check the camera's card.")),
  ];
  if (!found.hasHashes) {
    const detail = "The gallery makes no hashes, so photos are checked only by size, date and structure.";
    results.push(warning(detail, "Use --from ssh:// if the camera allows it."));
  }
  if (Math.abs(found.clockAheadMs) > CLOCK_TOLERANCE_MS) {
    const detail = `Its clock reads ${new Date(Date.now() + found.clockAheadMs).toISOString()}.`;
    results.push(
      warning(detail, "No photo is lost by this, but each keeps the date that the camera gave it."),
    );
  }
  return results;
}
