// Reads recorded traffic in any of its forms, as a stream.
import { createReadStream } from "node:fs";
import { errorCode } from "../../../core/errno.ts";
import { Failure, messageOf } from "../../../core/failure.ts";
import { NO_BYTES, SYNC } from "../../protocol/frames.ts";
import { CAPTURE_MAGIC, CaptureReader } from "../capture-file.ts";
import type { TrafficSink } from "../traffic.ts";
import { HexReader } from "./hex-reader.ts";
import { BadLine, type LineReader, LineSplitter } from "./lines.ts";
import { isPacketFile, otherKind, SALEAE_HEADER, SIGNATURE_SIZE, SIGROK_OUTPUT } from "./signatures.ts";
import { SigrokReader } from "./sigrok.ts";
import { WireMerger } from "./wires.ts";

export const FORMATS = ["capture", "pcapng", "sigrok", "saleae", "hex", "binary"] as const;
export type Format = (typeof FORMATS)[number];

export interface Input {
  /** For messages. */
  name: string;
  path?: string;
  chunks: AsyncIterable<Buffer> | Iterable<Buffer>;
}

export interface TrafficReadOptions {
  format?: Format | undefined;
  /** In hertz, for sigrok's sample numbers. */
  sampleRate?: number | undefined;
  /** Runs after each chunk. Reading stops if it gives false. */
  afterChunk?: () => Promise<boolean>;
}

/** The file is opened when its first chunk is wanted. */
export const fileInput = (path: string): Input =>
  path === "-"
    ? { name: "the input", chunks: process.stdin }
    : {
        name: path,
        path,
        chunks: { [Symbol.asyncIterator]: () => createReadStream(path)[Symbol.asyncIterator]() },
      };

const ENOUGH_TO_TELL = 4096;
// biome-ignore lint/suspicious/noControlCharactersInRegex: every frame has one of these, and no text does
const NOT_IN_TEXT = /[\0-\x08\x0e-\x19]|\ufffd{8}/;
const CAPTURE_HEADER = new RegExp(`^[ \\t]*${CAPTURE_MAGIC} `, "m");

/** PowerShell saves text as UTF-16. */
const decoderFor = (start: Buffer) =>
  new TextDecoder(start[0] === 0xff && start[1] === 0xfe ? "utf-16le" : "utf-8");

/** Undefined while more of the input could still change the answer. */
function formatOf(start: Buffer, isAll: boolean, { name, path }: Input): Format | undefined {
  if (start.length < 4 && !isAll) return undefined;
  if (isPacketFile(start)) return "pcapng";
  const text = decoderFor(start).decode(start, { stream: !isAll });
  // Bytes after a false byte order mark read as Chinese, with no control characters.
  const isBinary = NOT_IN_TEXT.test(text) || (text.length > 8 && !/[ -~\s]/.test(text));
  if (!isBinary && CAPTURE_HEADER.test(text)) return "capture";
  if (!isBinary && SIGROK_OUTPUT.test(text)) return "sigrok";
  // Logic's ASCII export can hold control characters, and is then refused with the reason.
  if (SALEAE_HEADER.test(text.slice(0, ENOUGH_TO_TELL))) return "saleae";
  const isEnough =
    isAll ||
    (isBinary
      ? start[0] === SYNC || start.length >= SIGNATURE_SIZE
      : start.length >= ENOUGH_TO_TELL || /^[ -~\s]*[\da-f]{2}.*\r?\n/i.test(text));
  if (!isEnough) return undefined;
  const failure = otherKind(start, name, path);
  if (failure) throw failure;
  return isBinary ? "binary" : "hex";
}

interface Reader {
  push(chunk: Buffer): void;
  end(): void;
  skipped?: HexReader["skipped"] | undefined;
}

/** `start` is the beginning of the input, where that is known. */
export function textReader(reader: LineReader, start = NO_BYTES): Reader {
  const lines = new LineSplitter(reader);
  const decoder = decoderFor(start);
  return {
    push: (chunk) => lines.push(decoder.decode(chunk, { stream: true })),
    end: () => {
      lines.push(decoder.decode());
      lines.end();
    },
  };
}

async function readerFor(
  format: Format,
  start: Buffer,
  sink: TrafficSink,
  name: string,
  sampleRate?: number,
): Promise<Reader> {
  switch (format) {
    case "binary":
      return { push: (chunk) => sink.bytes("both", chunk), end: () => sink.end() };
    case "capture":
      return textReader(new CaptureReader(sink), start);
    case "hex": {
      const hex = new HexReader(sink);
      return { ...textReader(hex, start), skipped: hex.skipped };
    }
    case "pcapng":
      return new (await import("../wireshark/packet-reader.ts")).PacketReader(sink, name);
    case "sigrok":
      return textReader(new SigrokReader(new WireMerger(sink), sampleRate), start);
    case "saleae":
      return textReader(new (await import("./saleae.ts")).SaleaeReader(new WireMerger(sink)), start);
  }
}

export function explained(error: unknown, name: string): unknown {
  if (error instanceof BadLine)
    return new Failure("invalid", `Line ${error.number} of ${name} ${error.message}.`, { hint: error.hint });
  if (!errorCode(error)) return error;
  const hint = "'dspi decode --help' lists the kinds of file that it reads.";
  return new Failure("invalid", `Cannot read ${name}: ${messageOf(error)}`, { hint });
}

/** Gives the lines of text that were passed over as titles or remarks. */
export async function readTraffic(
  input: Input,
  sink: TrafficSink,
  { format, sampleRate, afterChunk }: TrafficReadOptions = {},
): Promise<Reader["skipped"]> {
  const { name, chunks } = input;
  let start = Buffer.alloc(0);
  let reader: Reader | undefined;
  const begin = async (isAll: boolean) => {
    const known = format ?? formatOf(start, isAll, input);
    const begun = known && (await readerFor(known, start, sink, name, sampleRate));
    begun?.push(start);
    return begun;
  };
  try {
    for await (const chunk of chunks) {
      if (reader) reader.push(chunk);
      else {
        start = Buffer.concat([start, chunk]);
        reader = await begin(false);
      }
      if ((await afterChunk?.()) === false) return reader?.skipped;
    }
    reader ??= await begin(true);
    reader?.end();
    return reader?.skipped;
  } catch (error) {
    throw explained(error, name);
  }
}
