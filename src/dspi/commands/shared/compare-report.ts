// How two files differ, for people to read.
import { alignColumns } from "../../../cli/columns.ts";
import type { Paint } from "../../../core/paint.ts";
import { plural, printable } from "../../../core/text.ts";
import type { compare } from "../../library/operations/compare.ts";
import { knownName } from "../../presets/compare.ts";
import { describeChannels } from "../../settings/channels.ts";
import { type Readable, valueText } from "../../settings/readable.ts";
import { noteLines } from "./notes.ts";

export function compareReport(paint: Paint, result: Awaited<ReturnType<typeof compare>>): string {
  const { changes, responses, notes } = result;
  const names = result.presets.map(printable);
  const rows = changes.map(({ setting, from, to }) => {
    const text = (value: Readable | null) =>
      value === null ? "not set" : printable(valueText(knownName(setting), value));
    return [setting, paint.red(text(from)), "→", paint.green(text(to))];
  });
  const channelsBy = new Map<string, string[]>();
  for (const { channel, difference_db, at_hz } of responses.filter(
    ({ difference_db }) => difference_db > 0,
  )) {
    const amount = `${difference_db} dB, at ${at_hz} Hz`;
    channelsBy.set(amount, [...(channelsBy.get(amount) ?? []), channel]);
  }
  const heading = ["", paint.bold(names[0] ?? ""), "", paint.bold(names[1] ?? "")];
  return [
    ...(rows.length > 0 ? alignColumns([heading, ...rows]) : []),
    rows.length > 0 || channelsBy.size > 0
      ? `${names.join(" and ")} differ in ${rows.length > 0 ? plural(rows.length, "setting") : "their curves"}.`
      : `Nothing differs between ${names.join(" and ")}.`,
    ...[...channelsBy].map(
      ([amount, channels]) => `On ${describeChannels(channels)} the responses differ by up to ${amount}.`,
    ),
    ...noteLines(paint, notes),
  ].join("\n");
}
