// Writes what has changed in Redis to the manifest, and then tidies both.
import { type ManifestState, markWritten, takeUnwritten } from "../queue/manifest-state.ts";
import { list } from "../queue/script.ts";
import { hasUnwritten, isTrimDue, PIECE_RECORDS } from "./due.ts";
import { importChanges, type ManifestParts } from "./import.ts";
import { mergeSmallPieces } from "./merge.ts";
import { highestSequence, type Piece } from "./piece.ts";
import { toRecords } from "./records.ts";
import { trimRecords } from "./trim.ts";

export { ManifestFolder } from "./folder.ts";

/**
 * Lists the pieces, and takes from them what Redis lacks. `state` is read first, so that a piece which it names
 * was in the store before the listing.
 */
export async function lookAtManifest(parts: ManifestParts, state: ManifestState) {
  const pieces = await parts.folder.list();
  return { pieces, ...(await importChanges(parts, state, pieces)) };
}

const writerOf = ({ camera }: ManifestParts) => camera.id.slice(0, 8);

/**
 * Writes the next piece, adds it to `pieces`, and says whether more records wait. A record counts as written only
 * once its piece is durable, so a cut anywhere at worst writes it twice.
 */
export async function writePiece(parts: ManifestParts, pieces: Piece[]): Promise<{ hasMore: boolean }> {
  const { queue, camera, folder } = parts;
  const taken = await takeUnwritten(queue, { count: PIECE_RECORDS, after: highestSequence(pieces) });
  const { sequence, hasMore } = taken;
  const records = await toRecords(queue, camera, list(taken.objects), sequence);
  if (records.length === 0) return { hasMore };
  const about = { sequence, kind: "stored", writer: writerOf(parts) } as const;
  const piece = await folder.write(about, { records, replaces: [] });
  await markWritten(queue, { sequence, name: piece.name, keys: records.map(({ key }) => key) });
  pieces.unshift(piece);
  return { hasMore };
}

/** `pieces` comes from `lookAtManifest`. Once `stop` has aborted, this writes one piece and no more. */
export async function updateManifest(
  parts: ManifestParts,
  { pieces, state }: { pieces: Piece[]; state: ManifestState },
  stop: AbortSignal,
  onCard: number,
): Promise<void> {
  const writer = writerOf(parts);
  for (let hasMore = hasUnwritten(state); hasMore; hasMore &&= !stop.aborted)
    ({ hasMore } = await writePiece(parts, pieces));
  if (stop.aborted) return;
  await mergeSmallPieces(parts.queue, parts.folder, pieces, { ...state.fields, writer });
  if (isTrimDue(state, onCard)) await trimRecords(parts, { sequence: highestSequence(pieces), writer }, stop);
}
