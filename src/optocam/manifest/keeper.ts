// Keeps a camera's Redis and its manifest in step, for a worker or for one command.
import type { Camera } from "../local/camera.ts";
import { type ManifestState, manifestState } from "../queue/manifest-state.ts";
import type { Queue } from "../queue/script.ts";
import { isOutage, type StallGuard } from "../stores/stall.ts";
import { isStoreError, type Store, StoreFault } from "../stores/store.ts";
import { hasUnwritten, isTrimDue, PIECE_RECORDS } from "./due.ts";
import type { ManifestParts } from "./import.ts";
import type { Piece } from "./piece.ts";

/** For this long, one listing serves further writes. After that, `forget` may have added a piece. */
const LISTING_MS = 2000;

interface KeeperParts {
  queue: Queue;
  store: Store;
  guard: StallGuard;
  camera: Camera;
  photoFolder: string;
  /** How many photos the latest scan saw, if there was one. */
  countOnCard?: () => number;
}

export class ManifestKeeper {
  /** Asked for at once, beside the first scan, so that an idle sync waits for no further round trip. */
  private firstState: Promise<ManifestState> | undefined;
  private preparing: Promise<boolean> | undefined;
  private listing: { pieces: Piece[]; at: number } | undefined;
  private updating: Promise<void> | undefined;
  private storedSincePiece = 0;

  constructor(private readonly parts: KeeperParts) {
    this.firstState = manifestState(parts.queue);
    this.firstState.catch(() => {});
  }

  /** Call before each upload. True if the photo may be a forgotten one though the index has no entry for it. */
  prepare(): Promise<boolean> {
    this.preparing ??= this.mayHaveForgotten()
      .catch((error) => this.goOnWithout(error))
      .catch((error) => {
        this.preparing = undefined;
        throw error;
      });
    return this.preparing;
  }

  /** Sends the store no request unless there is something to write or to drop. */
  update(stop: AbortSignal): Promise<void> {
    return this.unlessUpdating(() => this.updateIfDue(stop));
  }

  /** Call after each commit. True if `writeFullPiece` is due. */
  noteStored(count: number): boolean {
    this.storedSincePiece += count;
    return this.storedSincePiece >= PIECE_RECORDS && !this.updating;
  }

  /** Writes a piece while photos are still being sent, so that a long run leaves little for its end. */
  writeFullPiece(): Promise<void> {
    return this.unlessUpdating(() => this.writeOnePiece());
  }

  private unlessUpdating(update: () => Promise<void>): Promise<void> {
    this.updating ??= update().finally(() => {
      this.updating = undefined;
    });
    return this.updating;
  }

  private readState(): Promise<ManifestState> {
    const { firstState } = this;
    this.firstState = undefined;
    return firstState ?? manifestState(this.parts.queue);
  }

  private get recentPieces(): Piece[] | undefined {
    const { listing } = this;
    return listing && performance.now() - listing.at <= LISTING_MS ? listing.pieces : undefined;
  }

  private async load() {
    const code = await import("./update.ts");
    const { store, camera, guard } = this.parts;
    const parts: ManifestParts = {
      ...this.parts,
      folder: new code.ManifestFolder(store, camera.name, guard),
    };
    return { code, parts };
  }

  private async look(state?: ManifestState) {
    const known = state ?? (await this.readState());
    const { code, parts } = await this.load();
    const found = await code.lookAtManifest(parts, known);
    this.listing = { pieces: found.pieces, at: performance.now() };
    return found;
  }

  private async mayHaveForgotten(): Promise<boolean> {
    return (await this.look()).hasForgotten;
  }

  /**
   * A manifest that cannot be read holds no photo back. But if Redis has never read it, it may name forgotten photos,
   * so a passing fault is ruled out first: the store must take a test file, and fail the manifest again.
   */
  private async goOnWithout(error: unknown): Promise<boolean> {
    const { queue, store, guard } = this.parts;
    if (!isStoreError(error) || isOutage(error) || (error instanceof StoreFault && error.isLasting))
      throw error;
    if ((await manifestState(queue)).fields.opened) return true;
    await guard.run((transfer) => store.probe(transfer));
    return this.mayHaveForgotten().catch((again) =>
      isStoreError(again) && !isOutage(again) ? true : Promise.reject(again),
    );
  }

  private async updateIfDue(stop: AbortSignal): Promise<void> {
    const onCard = this.parts.countOnCard?.() ?? 0;
    // The next upload looks again, in case `forget` has written to the manifest.
    this.preparing = undefined;
    this.storedSincePiece = 0;
    const state = await this.readState();
    if (!hasUnwritten(state) && !isTrimDue(state, onCard)) return;
    const pieces = this.recentPieces;
    const found = pieces ? { pieces, state } : await this.look(state);
    this.listing = undefined;
    const { code, parts } = await this.load();
    await code.updateManifest(parts, found, stop, onCard);
  }

  private async writeOnePiece(): Promise<void> {
    this.storedSincePiece -= PIECE_RECORDS;
    const pieces = this.recentPieces ?? (await this.look()).pieces;
    const { code, parts } = await this.load();
    await code.writePiece(parts, pieces);
  }
}
