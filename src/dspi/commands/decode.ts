import { existsSync } from "node:fs";
import type { Define } from "../../cli/program.ts";
import { Failure } from "../../core/failure.ts";
import { plural } from "../../core/text.ts";
import { Analyser } from "../capture/analyse/analyser.ts";
import { FORMATS, type Format, fileInput, type Input, readTraffic } from "../capture/read/input.ts";
import { Report, type ReportOptions } from "../capture/render/report.ts";
import { withReportOptions } from "./shared/report-options.ts";

const isFile = (word: string) => word === "-" || existsSync(word) || /[/.]|^[g-z]\w*$/i.test(word);

function inputsFor(words: string[]): Input[] {
  if (words.length === 0 && process.stdin.isTTY) process.stderr.write("Paste hex, then press Ctrl-D.\n");
  if (words.every(isFile)) return (words.length > 0 ? words : ["-"]).map(fileInput);
  return [{ name: "the command line (no file has that name)", chunks: [Buffer.from(words.join(" "))] }];
}

export const define: Define = (command, io) =>
  withReportOptions(command)
    .description(
      "Decode recorded traffic as 'dspi sniff' does live. It reads a capture, raw bytes, or hex: plain, or from xxd, hexdump -C, socat -x or --trace. It needs no device.",
    )
    .argument("[input...]", "files, or the hex itself; stdin if there is none, or for -")
    .setting("--format <format>", "what the input is, where its first bytes mislead", { choices: FORMATS })
    .example("dspi decode A5 02 10 00 00 00 01 10 00 A0 BD", "Name one frame")
    .example("dspi decode race.cap --faults", "Show only what went wrong in a capture")
    .example(
      "dspi decode uart.bin --summary --check",
      "Count the faults in raw bytes, and fail if there are any",
    )
    .action(async (words: string[], options: ReportOptions & { format?: Format }) => {
      const report = new Report(io, await io.paint(), options);
      const afterChunk = async () => {
        report.flush();
        await io.stdout.drained();
        return !report.isComplete;
      };
      for (const input of inputsFor(words)) {
        const before = report.summary.bytes;
        const skipped = await readTraffic(input, new Analyser(report), { ...options, afterChunk }).finally(
          () => report.flush(),
        );
        const isEmpty = report.summary.bytes === before;
        if (isEmpty && !skipped?.count && !report.isComplete)
          io.warn(`There is no traffic in ${input.name}.`);
        if (!skipped?.count) continue;
        if (isEmpty) {
          throw new Failure("invalid", `There is no hex in ${input.name}.`, {
            hint: "Give a capture, a file of raw bytes or a hex dump.",
          });
        }
        io.note(
          `Skipped ${plural(skipped.count, "line")} of text in ${input.name}, from line ${skipped.first}.`,
        );
      }
      await report.finish();
    });
