// Joins a camera's small pieces, so that years of one-photo syncs leave few files to read.
import pMap from "p-map";
import { type ManifestFields, setManifestState } from "../queue/manifest-state.ts";
import type { Queue } from "../queue/script.ts";
import { Stalled } from "../stores/stall.ts";
import { PhotoRefused, StoreFault } from "../stores/store.ts";
import type { ManifestFolder } from "./folder.ts";
import { highestSequence, PIECE_RECORDS, type Piece, type PieceContent } from "./piece.ts";

export const MERGE_AT = 32;
const REQUESTS = { concurrency: 8 };

/** `pieces` is what the store holds, the newest first. */
export async function mergeSmallPieces(
  queue: Queue,
  folder: ManifestFolder,
  pieces: Piece[],
  { writer, merged = "0" }: Pick<ManifestFields, "merged"> & { writer: string },
): Promise<void> {
  // Those before the last merge are still there only if the store allows no deleting.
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
  const listed = new Set(pieces.map(({ name }) => name));
  const piece = await folder.writeAndReadBack(
    { sequence: highestSequence(pieces) + 1, kind: "stored", writer },
    {
      records: read.flatMap(({ records }) => records),
      replaces: [
        ...whole.map(({ name }) => name),
        ...read.flatMap(({ replaces }) => replaces.filter((name) => listed.has(name))),
      ],
    },
  );
  await setManifestState(queue, {
    merged: String(piece.sequence),
    last: piece.name,
    ...(whole.length < small.length && { rewrite: "0" }),
  });
  await pMap(whole, (old) => folder.remove(old), REQUESTS).catch((error) => {
    // Readers pass over a piece that has been replaced, so it may stay.
    if (error instanceof Stalled || !(error instanceof StoreFault || error instanceof PhotoRefused))
      throw error;
  });
}
