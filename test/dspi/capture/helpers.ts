import { Analyser, type Observation } from "../../../src/dspi/capture/analyse/analyser.ts";
import { type Format, readTraffic } from "../../../src/dspi/capture/read/input.ts";

export function analyser() {
  const seen: Observation[] = [];
  const gaps: number[] = [];
  const sink = new Analyser({ observe: (it) => seen.push(it), gap: (missed) => gaps.push(missed) });
  return { sink, seen, gaps, findings: () => seen.flatMap(({ finding }) => finding ?? []) };
}

/** Reads `input` in chunks of `size` bytes. */
export async function read(input: string | Buffer, size = 1 << 16, format?: Format) {
  const whole = Buffer.from(input);
  const chunks = Array.from({ length: Math.ceil(whole.length / size) }, (_, index) =>
    whole.subarray(index * size, (index + 1) * size),
  );
  const result = analyser();
  const skipped = await readTraffic({ name: "the sample", chunks }, result.sink, { format });
  return { ...result, skipped, hex: result.seen.map(({ bytes }) => bytes.toString("hex")).join("") };
}
