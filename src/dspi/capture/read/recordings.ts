// Each input is one recording, but for two files that Saleae's Logic has exported from one wire each.
import { statSync } from "node:fs";
import { errorCode } from "../../../core/errno.ts";
import { readStart } from "../../../core/read-start.ts";
import type { TrafficSink } from "../traffic.ts";
import { explained, type Input, readTraffic, type TrafficReadOptions, textReader } from "./input.ts";
import { SALEAE_ONE_WIRE } from "./signatures.ts";
import { WireMerger } from "./wires.ts";

export interface Recording {
  name: string;
  read(sink: TrafficSink, options: TrafficReadOptions): ReturnType<typeof readTraffic>;
}

function isOneWire({ path }: Input): boolean {
  try {
    // Looking into a pipe would take its first bytes away.
    if (!path || !statSync(path).isFile()) return false;
    return SALEAE_ONE_WIRE.test(readStart(path, 256).toString());
  } catch (error) {
    // Reading the file will report this.
    if (errorCode(error)) return false;
    throw error;
  }
}

/** Reads on in the file that has fallen behind, so that neither is held in memory. */
async function readWires(inputs: Input[], sink: TrafficSink, { afterChunk }: TrafficReadOptions) {
  const { SaleaeReader } = await import("./saleae.ts");
  const wires = new WireMerger(sink);
  let files = inputs.map(({ name, chunks }, index) => ({
    name,
    wire: String(index),
    chunks: (async function* () {
      yield* chunks;
    })(),
    reader: textReader(new SaleaeReader({ add: wires.add.bind(wires), end: () => {} }, String(index))),
  }));
  while (files[0]) {
    const file = files.find(({ wire }) => wires.waiting(wire) === 0) ?? files[0];
    try {
      const { done, value } = await file.chunks.next();
      if (done) {
        file.reader.end();
        files = files.filter((other) => other !== file);
      } else file.reader.push(value);
    } catch (error) {
      throw explained(error, file.name);
    }
    if ((await afterChunk?.()) === false) return undefined;
  }
  wires.end();
  return undefined;
}

export const recordingOf = (input: Input): Recording => ({
  name: input.name,
  read: (...args) => readTraffic(input, ...args),
});

export function recordingsIn(inputs: Input[]): Recording[] {
  if (inputs.length === 2 && inputs.every(isOneWire))
    return [
      { name: inputs.map(({ name }) => name).join(" and "), read: (...args) => readWires(inputs, ...args) },
    ];
  return inputs.map(recordingOf);
}
