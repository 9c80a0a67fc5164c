// One piece of a manifest: its name and its bytes. docs/optocam-photos.md describes the format.
import { createHash } from "node:crypto";
import { gunzipSync, gzipSync } from "node:zlib";
import { checkFormat, FORMAT } from "../local/state.ts";

/** What the manifest knows of one stored file. Times are in milliseconds. */
export interface ManifestRecord {
  key: string;
  sha256: string;
  size: number;
  taken_at?: number | undefined;
  stored_at: number;
  image_id: string;
  version?: number | undefined;
  /** It was its image's current version when this was written. */
  current?: boolean | undefined;
  damaged?: boolean | undefined;
  forgotten?: boolean | undefined;
  replaced?: boolean | undefined;
  /** Of two records of one file, that with the higher number holds. */
  sequence: number;
}

/** `stored` comes from a camera's Redis, `forgotten` from `forget`, and `copy` repeats records of the other two. */
export type PieceKind = "stored" | "forgotten" | "copy";

export interface Piece {
  name: string;
  sequence: number;
  kind: PieceKind;
  /** The start of the ID of the camera that wrote it, or `none`. */
  writer: string;
  count: number;
  hash: string;
}

export interface PieceContent {
  records: ManifestRecord[];
  /** The names of pieces that need not be read if this one is whole. */
  replaces: string[];
}

const NAME = /^(\d{10})-(stored|forgotten|copy)-(\w+)-(\d{1,6})-([0-9a-f]{16})\.jsonl\.gz$/;

const hashOf = (bytes: Buffer) => createHash("sha256").update(bytes).digest("hex").slice(0, 16);

/** Undefined for a name that is no piece's. */
export function pieceNamed(name: string): Piece | undefined {
  const [, sequence, kind, writer = "", count, hash] = NAME.exec(name) ?? [];
  if (!hash) return undefined;
  return { name, sequence: Number(sequence), kind: kind as PieceKind, writer, count: Number(count), hash };
}

export const highestSequence = (pieces: Piece[]) =>
  pieces.reduce((highest, { sequence }) => Math.max(highest, sequence), 0);

export function encodePiece(
  { sequence, kind, writer }: Pick<Piece, "sequence" | "kind" | "writer">,
  { records, replaces }: PieceContent,
): { piece: Piece; bytes: Buffer } {
  const lines = [{ format: FORMAT, replaces }, ...records].map((line) => `${JSON.stringify(line)}\n`);
  const bytes = gzipSync(lines.join(""));
  const [count, hash] = [records.length, hashOf(bytes)];
  const name = `${String(sequence).padStart(10, "0")}-${kind}-${writer}-${count}-${hash}.jsonl.gz`;
  return { piece: { name, sequence, kind, writer, count, hash }, bytes };
}

/** Anyone who can write to the store can write a piece, and a key must not lead out of the camera's folder. */
function isRecord(record: Partial<ManifestRecord> | null): record is ManifestRecord {
  if (typeof record?.key !== "string" || typeof record.image_id !== "string") return false;
  const { key, sha256, size, stored_at, taken_at = 0, version = 0, sequence } = record;
  const isNumber = (value: unknown) => typeof value === "number" && Math.abs(value) < 8e15;
  return (
    key.includes("/") &&
    !/(^|\/)\.{0,2}(\/|$)|\0/.test(key) &&
    typeof sha256 === "string" &&
    /^[0-9a-f]{64}$/.test(sha256) &&
    [size, stored_at, taken_at, version, sequence].every(isNumber)
  );
}

/** Far more than any piece that we write. */
const LARGEST_TEXT_BYTES = 64 * 1024 ** 2;

function parseLines(bytes: Buffer) {
  try {
    const text = gunzipSync(bytes, { maxOutputLength: LARGEST_TEXT_BYTES }).toString();
    return text
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line));
  } catch {
    return [];
  }
}

/** Undefined if the piece is damaged. Keys begin with `camera`, even if its folder has been renamed. */
export function decodePiece(piece: Piece, bytes: Buffer, camera: string): PieceContent | undefined {
  if (hashOf(bytes) !== piece.hash) return undefined;
  const [header, ...records] = parseLines(bytes);
  if (typeof header?.format !== "number") return undefined;
  checkFormat(header.format, `The manifest of ${camera}`);
  if (!Array.isArray(header.replaces) || !records.every(isRecord)) return undefined;
  for (const record of records) record.key = camera + record.key.slice(record.key.indexOf("/"));
  return { records, replaces: header.replaces };
}
