// What has changed, or would, for people to read.
import { alignColumns } from "../../../cli/columns.ts";
import type { Paint } from "../../../core/paint.ts";
import { plural, printable } from "../../../core/text.ts";
import type { FileApplied } from "../../presets/apply-file.ts";
import { describeChannels } from "../../settings/channels.ts";
import { isLongRecord, type Readable, type ReadableChange, valueText } from "../../settings/readable.ts";
import { noteLines } from "./notes.ts";

/** A long record is shown as the fields that differ. */
function byField(change: ReadableChange): (ReadableChange & { field?: string })[] {
  const [from, to] = [change.from, change.to] as Record<string, Readable>[];
  if (!isLongRecord(change.setting) || !from || !to) return [change];
  return Object.entries(to)
    .filter(([field, value]) => String(value) !== String(from[field]))
    .map(([field, value]) => ({ setting: change.setting, field, from: from[field] as Readable, to: value }));
}

export function changeLines(paint: Paint, changes: ReadableChange[]): string[] {
  const rows = changes.flatMap(byField).map(({ setting, field, from, to }) => {
    const [old = "", next = ""] = [from, to].map((value) => printable(valueText(setting, value, field)));
    return [field ? `${setting}.${field}` : setting, paint.red(old), "→", paint.green(next)];
  });
  return alignColumns(rows);
}

const UNSAVED =
  "The change is live but not saved to a slot: 'dspi save NAME' keeps it, and 'dspi undo' takes it back.";

function remarks({ fitted = [], lowered = [], max_error_db, not_applied, notes }: FileApplied): string[] {
  const worst = fitted.find(({ error_db }) => error_db === max_error_db);
  const fit = [
    ...(worst
      ? [`Fitted to the device: the largest error is ${worst.error_db} dB, at ${worst.at_hz} Hz.`]
      : []),
    ...lowered.map(
      ({ setting, asked, given, unit }) =>
        `Fitted to the device: ${setting} is ${given} ${unit} in place of ${asked}.`,
    ),
  ];
  if (fit.length === 0) fit.push("The file fits as it is: the error is 0 dB.");
  const left = [...new Set(not_applied.map(({ reason }) => reason))].map((reason) => {
    const parts = not_applied.filter((entry) => entry.reason === reason).map(({ part }) => part);
    return `Not applied: ${parts.join(", ")} (${reason}).`;
  });
  return [...(max_error_db === undefined ? [] : fit), ...left, ...notes];
}

export function fileReport(paint: Paint, result: FileApplied & { ms: number }, isDryRun: boolean): string {
  const { changes, channels, ms } = result;
  const name = printable(result.preset);
  const place = channels.length > 0 ? describeChannels(channels) : "the device";
  const count = plural(changes.length, "setting");
  const lines =
    changes.length === 0
      ? [`Nothing differs: ${name} is already live on ${place}.`]
      : isDryRun
        ? [
            ...changeLines(paint, changes),
            `Applying ${name} to ${place} would change ${count}. Nothing was written.`,
          ]
        : [
            `${paint.green("Applied")} ${name} to ${place}: ${count} changed and read back in ${ms} ms.`,
            UNSAVED,
          ];
  return [...lines, ...noteLines(paint, remarks(result))].join("\n");
}
