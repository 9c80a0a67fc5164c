// Writes what has changed in Redis to the manifest, and then tidies both.
import { manifestState, markWritten, takeUnwritten } from "../queue/manifest-state.ts";
import { list } from "../queue/script.ts";
import { hasUnwritten, isTrimDue } from "./due.ts";
import { importChanges, type ManifestParts } from "./import.ts";
import { mergeSmallPieces } from "./merge.ts";
import { highestSequence, PIECE_RECORDS, type Piece } from "./piece.ts";
import { toRecords } from "./records.ts";
import { trimRecords } from "./trim.ts";

export { ManifestFolder } from "./folder.ts";

/** Lists the pieces, and takes from them what Redis lacks. */
export async function lookAtManifest(parts: ManifestParts) {
  // In this order: a piece that Redis names must have been in the store before the listing.
  const state = await manifestState(parts.queue);
  const pieces = await parts.folder.list();
  return { pieces, ...(await importChanges(parts, state, pieces)) };
}

/** A record counts as written only once its piece is durable, so a cut anywhere at worst writes it twice. */
async function writeUnwritten(parts: ManifestParts, pieces: Piece[], writer: string, stop: AbortSignal) {
  const { queue, camera, folder } = parts;
  for (let hasMore = true; hasMore; hasMore &&= !stop.aborted) {
    const taken = await takeUnwritten(queue, { count: PIECE_RECORDS, after: highestSequence(pieces) });
    const { sequence } = taken;
    const records = await toRecords(queue, camera, list(taken.objects), sequence);
    hasMore = taken.hasMore;
    if (records.length === 0) continue;
    const piece = await folder.write({ sequence, kind: "stored", writer }, { records, replaces: [] });
    await markWritten(queue, { sequence, name: piece.name, keys: records.map(({ key }) => key) });
    pieces.unshift(piece);
  }
}

/** `pieces` comes from `lookAtManifest`. Once `stop` has aborted, this writes one piece and no more. */
export async function updateManifest(
  parts: ManifestParts,
  pieces: Piece[],
  stop: AbortSignal,
  onCard: number,
): Promise<void> {
  const { queue, camera, folder } = parts;
  const writer = camera.id.slice(0, 8);
  const state = await manifestState(queue);
  if (hasUnwritten(state)) await writeUnwritten(parts, pieces, writer, stop);
  if (stop.aborted) return;
  await mergeSmallPieces(queue, folder, pieces, { ...state.fields, writer });
  if (isTrimDue(state, onCard)) await trimRecords(parts, { sequence: highestSequence(pieces), writer }, stop);
}
