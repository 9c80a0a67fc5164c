import type { Output } from "../../../cli/output.ts";
import type { Progress, RunTotals } from "../../worker/totals.ts";
import { size, span } from "./format.ts";

const BAR_CELLS = 20;

export function progressLine({ photos, bytes, photosDone, bytesDone }: Progress, elapsedMs: number): string {
  const total = Math.max(bytes, bytesDone);
  const filled = total > 0 ? Math.round((BAR_CELLS * bytesDone) / total) : 0;
  const rate = (bytesDone * 1000) / elapsedMs;
  return [
    "█".repeat(filled) + "░".repeat(BAR_CELLS - filled),
    `${photosDone}/${Math.max(photos, photosDone)} files`,
    `${size(bytesDone)}/${size(total)}`,
    ...(rate > 0 ? [`${size(rate)}/s`, `${span(Math.ceil((total - bytesDone) / rate) * 1000)} left`] : []),
  ].join("  ");
}

/** Keeps a progress bar on the terminal until the result is printed. */
export async function showProgress(io: Output, { progress }: RunTotals): Promise<void> {
  const began = performance.now();
  const show = await io.progress("Scanning");
  setInterval(
    () => progress.photos > 0 && show(progressLine(progress, performance.now() - began)),
    100,
  ).unref();
}
