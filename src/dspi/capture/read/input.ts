// Reads recorded traffic in any of its forms, as a stream.
import { createReadStream } from "node:fs";
import { errorCode } from "../../../core/errno.ts";
import { Failure, messageOf } from "../../../core/failure.ts";
import { CAPTURE_MAGIC, CaptureReader } from "../capture-file.ts";
import type { TrafficSink } from "../traffic.ts";
import { HexReader } from "./hex-reader.ts";
import { BadLine, LineSplitter } from "./lines.ts";

export const FORMATS = ["capture", "hex", "binary"] as const;
export type Format = (typeof FORMATS)[number];

export interface Input {
  /** For messages. */
  name: string;
  chunks: AsyncIterable<Buffer> | Iterable<Buffer>;
}

export interface TrafficReadOptions {
  format?: Format | undefined;
  /** Runs after each chunk. Reading stops if it gives false. */
  afterChunk?: () => Promise<boolean>;
}

/** The file is opened when its first chunk is wanted. */
export const fileInput = (path: string): Input =>
  path === "-"
    ? { name: "the input", chunks: process.stdin }
    : {
        name: path,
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
function formatOf(start: Buffer, isAll: boolean): Format | undefined {
  if (start.length < 2 && !isAll) return undefined;
  const text = decoderFor(start).decode(start, { stream: !isAll });
  // Bytes after a false byte order mark read as Chinese, with no control characters.
  if (NOT_IN_TEXT.test(text) || (text.length > 8 && !/[ -~\s]/.test(text))) return "binary";
  if (CAPTURE_HEADER.test(text)) return "capture";
  return isAll || start.length >= ENOUGH_TO_TELL || /^[ -~\s]*[\da-f]{2}.*\r?\n/i.test(text)
    ? "hex"
    : undefined;
}

interface Reader {
  push(chunk: Buffer): void;
  end(): void;
  skipped?: HexReader["skipped"] | undefined;
}

function readerFor(format: Format, start: Buffer, sink: TrafficSink): Reader {
  if (format === "binary") return { push: (chunk) => sink.bytes("both", chunk), end: () => sink.end() };
  const hex = format === "hex" ? new HexReader(sink) : undefined;
  const lines = new LineSplitter(hex ?? new CaptureReader(sink));
  const decoder = decoderFor(start);
  return {
    push: (chunk) => lines.push(decoder.decode(chunk, { stream: true })),
    end: () => {
      lines.push(decoder.decode());
      lines.end();
    },
    skipped: hex?.skipped,
  };
}

function explained(error: unknown, name: string): unknown {
  if (error instanceof BadLine)
    return new Failure("invalid", `Line ${error.number} of ${name} ${error.message}.`, { hint: error.hint });
  if (!errorCode(error)) return error;
  const hint = "Give a capture, a file of raw bytes or a hex dump.";
  return new Failure("invalid", `Cannot read ${name}: ${messageOf(error)}`, { hint });
}

/** Gives the lines of text that were passed over as titles or remarks. */
export async function readTraffic(
  { name, chunks }: Input,
  sink: TrafficSink,
  { format, afterChunk }: TrafficReadOptions = {},
): Promise<Reader["skipped"]> {
  let start = Buffer.alloc(0);
  let reader: Reader | undefined;
  const begin = (isAll: boolean) => {
    const known = format ?? formatOf(start, isAll);
    const begun = known && readerFor(known, start, sink);
    begun?.push(start);
    return begun;
  };
  try {
    for await (const chunk of chunks) {
      if (reader) reader.push(chunk);
      else {
        start = Buffer.concat([start, chunk]);
        reader = begin(false);
      }
      if ((await afterChunk?.()) === false) return reader?.skipped;
    }
    reader ??= begin(true);
    reader?.end();
    return reader?.skipped;
  } catch (error) {
    throw explained(error, name);
  }
}
