import { alignColumns } from "../../cli/columns.ts";
import type { Define } from "../../cli/program.ts";
import { wholeNumber } from "../../cli/values.ts";
import type { Paint } from "../../core/paint.ts";
import { printable } from "../../core/text.ts";
import { type AutoEqOptions, autoeq } from "../library/operations/autoeq.ts";
import { profileTitle } from "../presets/autoeq/catalog.ts";
import { fileReport } from "./shared/change-report.ts";
import { withConsent } from "./shared/consent.ts";
import { type JobOptions, withJobOptions } from "./shared/device-options.ts";
import { noteLines } from "./shared/notes.ts";
import { withFileOptions } from "./shared/preset-options.ts";
import { request } from "./shared/request.ts";

type Result = Awaited<ReturnType<typeof autoeq>> & { ms: number };

const MATCHES_SHOWN = 50;

function matchLines(paint: Paint, { matches }: Result): string[] {
  const rows = matches
    .slice(0, MATCHES_SHOWN)
    .map(({ number, name, source, rig = "" }) => [number, ...[name, source, rig].map(printable)]);
  const hidden = matches.length - rows.length;
  return [
    ...alignColumns([["#", "Headphone", "Source", "Rig"].map((title) => paint.bold(title)), ...rows]),
    ...(hidden > 0 ? [`And ${hidden} more. Give more of the name, or --json for all.`] : []),
    "Add --apply or --save NAME to use one, and --pick NUMBER to say which.",
  ];
}

function report(paint: Paint, result: Result): string {
  const { chosen, file, applied, text = "", notes, credit, ms } = result;
  const warnings = noteLines(paint, notes);
  if (!chosen) return [...matchLines(paint, result), ...warnings, paint.dim(credit)].join("\n");
  // The filters alone, so that they can be piped.
  if (!file && !applied)
    return [...text.trimEnd().split(/\r?\n/), ...notes.map((note) => `# ${note}`)].map(printable).join("\n");
  const profile = printable(`${profileTitle(chosen)}.`);
  return [
    profile,
    ...(file ? [`${paint.green("Saved")} ${printable(file)}.`] : []),
    ...(applied ? [fileReport(paint, { ...applied, ms }, false)] : []),
    ...warnings,
    paint.dim(credit),
  ].join("\n");
}

export const define: Define = (command, io) =>
  withJobOptions(
    withFileOptions(
      command
        .option("--apply", "apply the profile to the device")
        .setting("--save <name>", "save the profile in the presets folder, or at a path")
        .setting("--pick <number>", "take this match from the list; on its own, print its filters", {
          parse: wholeNumber(1, 1_000_000),
        })
        .setting("--source <name>", "only measurements by this source, such as oratory1990")
        .option("--refresh", "fetch again, however new the copies on disk are")
        .option("-y, --yes", "overwrite the file without asking")
        .setting("--autoeq-url <url>", "the folder that holds AutoEq's INDEX.md, in place of GitHub's", {
          env: "DSPI_AUTOEQ_URL",
        }),
    ),
  )
    .description(
      [
        "Search AutoEq's headphone profiles, and save or apply one. AutoEq is the work of Jaakko Pasanen and of those who measured each headphone.",
        "Of several profiles for one headphone, the first is the one that AutoEq recommends. What is fetched is kept, and works offline. Only --apply needs a device.",
      ].join("\n\n"),
    )
    .argument("<headphone...>", "words from its name")
    .example("dspi autoeq 'hd 650'", "List the profiles for a headphone")
    .example("dspi autoeq 'hd 650' --apply", "Put the recommended one on inputs 1 and 2")
    .example("dspi autoeq 'hd 650' --source crinacle --save hd650", "Make another the preset called hd650")
    .action(async (words: string[], options: JobOptions & AutoEqOptions & { yes?: boolean }) => {
      const result = await request(io, options, (context) =>
        withConsent(options, (yes) => autoeq(context, words.join(" "), { ...options, yes: Boolean(yes) })),
      );
      await io.result(result, (paint) => report(paint, result));
    });
