import { existsSync } from "node:fs";
import { InvalidArgumentError, Option } from "commander";
import type { Output } from "../../cli/output.ts";
import type { Define } from "../../cli/program.ts";
import { unlessStopped } from "../../cli/signals.ts";
import { Failure } from "../../core/failure.ts";
import { plural } from "../../core/text.ts";
import { Analyser, type ObservationSink } from "../capture/analyse/analyser.ts";
import { FORMATS, fileInput, type Input, type TrafficReadOptions } from "../capture/read/input.ts";
import { recordingsIn } from "../capture/read/recordings.ts";
import { Report, type ReportOptions } from "../capture/render/report.ts";
import { withReportOptions } from "./shared/report-options.ts";

interface Options extends ReportOptions, TrafficReadOptions {
  pcapng?: string;
}

const isFile = (word: string) => word === "-" || existsSync(word) || /[/.]|^[g-z]\w*$/i.test(word);

function inputsFor(words: string[]): Input[] {
  if (words.length === 0 && process.stdin.isTTY) process.stderr.write("Paste hex, then press Ctrl-D.\n");
  if (words.every(isFile)) return (words.length > 0 ? words : ["-"]).map(fileInput);
  return [{ name: "the command line (no file has that name)", chunks: [Buffer.from(words.join(" "))] }];
}

function hertz(text: string): number {
  const [, digits, prefix = ""] = /^([\d.]+) ?([km]?)(?:hz)?$/i.exec(text) ?? [];
  const rate = Number(digits) * ({ k: 1e3, m: 1e6 }[prefix.toLowerCase()] ?? 1);
  if (rate >= 1000) return rate;
  throw new InvalidArgumentError("Give 1 kHz or more, such as 2000000 or 2MHz.");
}

/** Reads every input into `sink`, of which `report` is a part. */
async function decode(io: Output, words: string[], options: Options, report: Report, sink: ObservationSink) {
  const afterChunk = async () => {
    report.flush();
    await io.stdout.drained();
    return !report.isComplete;
  };
  for (const { name, read } of recordingsIn(inputsFor(words))) {
    const before = report.summary.bytes;
    const skipped = await read(new Analyser(sink), { ...options, afterChunk }).finally(() => report.flush());
    const isEmpty = report.summary.bytes === before;
    if (isEmpty && !skipped?.count && !report.isComplete) io.warn(`There is no traffic in ${name}.`);
    if (!skipped?.count) continue;
    if (isEmpty) {
      throw new Failure("invalid", `There is no hex in ${name}.`, {
        hint: "'dspi decode --help' lists the kinds of file that it reads.",
      });
    }
    io.note(`Skipped ${plural(skipped.count, "line")} of text in ${name}, from line ${skipped.first}.`);
  }
}

async function convert(io: Output, words: string[], options: Options, report: Report, path: string) {
  const [{ PcapngFile }, { PcapngWriter }] = await Promise.all([
    import("../capture/wireshark/pcapng-file.ts"),
    import("../capture/wireshark/pcapng-writer.ts"),
  ]);
  if (path === "-" && (io.stdout.isTerminal || io.options.json)) {
    throw new Failure("invalid", "With --pcapng -, the output is the pcapng file alone.", {
      hint: "Pipe it into 'tshark -r -' without --json, or name a file.",
    });
  }
  const file = path === "-" ? undefined : new PcapngFile(path);
  process.once("exit", () => file?.discard());
  const writer = new PcapngWriter((bytes) => (file ?? io.stdout).write(bytes));
  const sinks = [report, writer];
  await unlessStopped("Stopped before the pcapng file was complete.", () =>
    decode(io, words, options, report, {
      observe(seen) {
        for (const sink of sinks) sink.observe(seen);
      },
      gap(...gap) {
        for (const sink of sinks) sink.gap(...gap);
      },
      end: () => writer.end(),
    }),
  );
  writer.finish();
  file?.keep();
  if (file)
    io.note(
      `Wrote ${plural(writer.packets, "packet")} to ${path}. 'dspi dissector' lets Wireshark name them.`,
    );
}

export const define: Define = (command, io) =>
  withReportOptions(command)
    .description(
      "Decode recorded traffic as 'dspi sniff' does live. It reads a capture, its own pcapng, the output of sigrok's UART decoder, Saleae's CSV, raw bytes, or hex: plain, or from xxd, hexdump -C, socat -x or --trace. It needs no device.",
    )
    .argument("[input...]", "files, or the hex itself; stdin if there is none, or for -")
    .setting("--format <format>", "what the input is, where its first bytes mislead", { choices: FORMATS })
    .setting("--sample-rate <hz>", "turn sigrok's sample numbers into times", { parse: hertz })
    .addOption(
      new Option(
        "--pcapng <file>",
        "write every frame to a file for Wireshark, and print only the summary",
      ).conflicts(["id", "command", "faults", "count"]),
    )
    .example("dspi decode A5 02 10 00 00 00 01 10 00 A0 BD", "Name one frame")
    .example("dspi decode race.cap --faults", "Show only what went wrong in a capture")
    .example(
      "dspi decode uart.bin --summary --check",
      "Count the faults in raw bytes, and fail if there are any",
    )
    .example("dspi decode race.cap --pcapng race.pcapng", "Convert a capture for Wireshark")
    .action(async (words: string[], options: Options) => {
      const { pcapng } = options;
      const report = new Report(
        io,
        await io.paint(),
        pcapng === undefined ? options : { ...options, summary: true },
      );
      if (pcapng === undefined) await decode(io, words, options, report, report);
      else await convert(io, words, options, report, pcapng);
      if (pcapng !== "-") await report.finish();
      else if (options.check && report.failure) throw report.failure;
    });
