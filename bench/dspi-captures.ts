// `dspi decode` on the forms that other tools read and write.
import { appendFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { encodeReply, encodeRequest, NO_BYTES } from "../src/dspi/protocol/frames.ts";
import { EXPORTS, type ExportName, onWires, rowsOf } from "../test/dspi/capture/analyser-exports.ts";
import { type Bench, check, type Suite } from "./harness.ts";

const SIZE = 200e6;
const BATCH = 1000;
/** A request for a slot's name, and its reply. */
export const EXCHANGE = [
  encodeRequest({ type: "get", code: 0x0213, value: 1, length: 32, payload: NO_BYTES }),
  encodeReply({ type: "get", status: 0, payload: Buffer.from("vocal".padEnd(32, "\0")) }),
];

/** Writes batches of exchanges until the file is large, and gives the number of exchanges. */
function fill(path: string, header: string, batchAt: (index: number) => string, size = SIZE): number {
  writeFileSync(path, `${header}\n`);
  let batches = 0;
  while (statSync(path).size < size) appendFileSync(path, batchAt(batches++));
  return batches * BATCH;
}

/** Reports how fast a run went through `file`, and its peak memory. */
export function reportDecodeRate(bench: Bench, work: string, file: string, ran: { ms: number; mb: number }) {
  const rate = statSync(bench.path(file)).size / 1000 / ran.ms;
  const measured = `${rate.toFixed(0)} MB/s in ${ran.mb.toFixed(0)} MB`;
  bench.report({ work, measured, target: "at least 20 MB/s", met: rate >= 20 });
}

/** The size of `file` gives the rate. */
async function measure(bench: Bench, work: string, args: string[], exchanges: number, file = args[0]) {
  const ran = await bench.runWithPeakMemory(["dspi", "decode", ...args, "--summary", "--json"]);
  check(ran.json().replies === exchanges && ran.json().faults === 0, "every exchange was counted");
  reportDecodeRate(bench, work, file, ran);
}

export const capturesSuite: Suite = {
  async "dspi decode of other tools' files"(bench) {
    const frames = Array.from({ length: BATCH }, () => EXCHANGE).flat();
    const forms: ExportName[] = ["Logic 2's table", "one Saleae analyzer", "sigrok's JSON", "sigrok's text"];
    for (const form of forms) {
      const exchanges = fill(bench.path("large"), EXPORTS[form][0], (index) =>
        rowsOf(form, onWires(frames, index * 6e6)),
      );
      await measure(bench, `\`dspi decode --summary\`, 200 MB from ${form}`, ["large"], exchanges);
    }
    const lines = frames
      .map(
        (frame, index) =>
          `2027-01-01T00:00:00.000001Z ${index % 2 ? "rx" : "tx"} ${frame.toString("hex")} id\n`,
      )
      .join("");
    const exchanges = fill(bench.path("large"), "dspi-capture 1 sim", () => lines, SIZE * 0.6);
    await measure(
      bench,
      "`dspi decode --pcapng`, writing 200 MB",
      ["large", "--pcapng=out"],
      exchanges,
      "out",
    );
    rmSync(bench.path("large"));
    await measure(bench, "`dspi decode --summary`, that pcapng", ["out"], exchanges);
  },
};
