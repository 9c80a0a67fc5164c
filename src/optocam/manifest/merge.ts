// Joins a camera's small pieces, so that years of one-photo syncs leave few files to read.
import pMap from "p-map";
import { type ManifestFields, setManifestState } from "../queue/manifest-state.ts";
import type { Queue } from "../queue/script.ts";
import { Stalled } from "../stores/stall.ts";
import { isStoreError } from "../stores/store.ts";
import { PIECE_RECORDS } from "./due.ts";
import type { ManifestFolder } from "./folder.ts";
import { highestSequence, type Piece, type PieceContent } from "./piece.ts";

export const MERGE_AT = 32;
const REQUESTS = { concurrency: 8 };
/** After this many, the store is away or allows no deleting. */
const MOST_FAILED_REMOVALS = 8;

/** `pieces` is what the store holds, the newest first. */
export async function mergeSmallPieces(
  queue: Queue,
  folder: ManifestFolder,
  pieces: Piece[],
  { writer, merged = "0" }: Pick<ManifestFields, "merged"> & { writer: string },
): Promise<void> {
  // Those before the last merge have been replaced already.
  const isCandidate = (piece: Piece) =>
    piece.writer === writer && piece.kind === "stored" && piece.sequence >= Number(merged);
  const small = pieces
    .filter((piece) => isCandidate(piece) && piece.count < PIECE_RECORDS / 2)
    .slice(0, 2 * MERGE_AT);
  if (small.length < MERGE_AT) return;
  const contents = await pMap(small, (piece) => folder.read(piece), REQUESTS);
  // Another worker is merging them.
  if (contents.includes("gone")) return;
  const whole = small.filter((_, at) => contents[at] !== "damaged");
  const read = contents.filter((content): content is PieceContent => content !== "damaged");
  const replacedBefore = new Set(read.flatMap(({ replaces }) => replaces));
  const replaced = [...new Set([...whole, ...pieces.filter(({ name }) => replacedBefore.has(name))])];
  const piece = await folder.writeAndReadBack(
    { sequence: highestSequence(pieces) + 1, kind: "stored", writer },
    { records: read.flatMap(({ records }) => records), replaces: replaced.map(({ name }) => name) },
  );
  await setManifestState(queue, {
    merged: String(piece.sequence),
    last: piece.name,
    ...(whole.length < small.length && { rewrite: "0" }),
  });
  await removePieces(folder, replaced);
}

/** Readers pass over a piece that has been replaced, so one that cannot be removed waits for the next merge. */
async function removePieces(folder: ManifestFolder, pieces: Piece[]): Promise<void> {
  let failures = 0;
  const remove = async (piece: Piece) => {
    if (failures >= MOST_FAILED_REMOVALS) return;
    await folder.remove(piece).catch((error) => {
      if (error instanceof Stalled || !isStoreError(error)) throw error;
      failures++;
    });
  };
  await pMap(pieces, remove, REQUESTS);
}
