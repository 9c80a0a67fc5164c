// Keeps a camera's Redis and its manifest in step, for a worker or for one command.
import type { Camera } from "../local/camera.ts";
import { type ManifestState, manifestState } from "../queue/manifest-state.ts";
import type { Queue } from "../queue/script.ts";
import { Stalled, type StallGuard } from "../stores/stall.ts";
import { PhotoRefused, type Store, StoreFault } from "../stores/store.ts";
import { hasUnwritten, isTrimDue } from "./due.ts";
import type { ManifestParts } from "./import.ts";
import type { Piece } from "./piece.ts";

/** For this long, the listing from before the first upload also serves the update after the last. */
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

export const isStoreError = (error: unknown): error is StoreFault | PhotoRefused =>
  error instanceof StoreFault || error instanceof PhotoRefused;

/** The store is away or busy, which says nothing about the manifest. */
export const isOutage = (error: unknown) =>
  error instanceof Stalled ||
  (error instanceof StoreFault && (error.isLinkFault || Boolean(error.retryAfterMs) || error.status === 503));

export class ManifestKeeper {
  /** Asked for at once, beside the first scan, so that an idle sync waits for no further round trip. */
  private firstState: Promise<ManifestState> | undefined;
  private preparing: Promise<boolean> | undefined;
  private listing: { pieces: Piece[]; at: number } | undefined;
  private updating: Promise<void> | undefined;

  constructor(private readonly parts: KeeperParts) {
    this.firstState = manifestState(parts.queue);
    this.firstState.catch(() => {});
  }

  /** Call before each upload. True if the photo may be a forgotten one though the index has no entry for it. */
  prepare(): Promise<boolean> {
    this.firstState = undefined;
    this.preparing ??= this.look()
      .catch((error) => this.goOnWithout(error))
      .catch((error) => {
        this.preparing = undefined;
        throw error;
      });
    return this.preparing;
  }

  /** Sends the store no request unless there is something to write or to drop. */
  update(stop: AbortSignal): Promise<void> {
    this.updating ??= this.updateIfDue(stop).finally(() => {
      this.updating = undefined;
    });
    return this.updating;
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

  private async look(): Promise<boolean> {
    const { code, parts } = await this.load();
    const { pieces, hasForgotten } = await code.lookAtManifest(parts);
    this.listing = { pieces, at: performance.now() };
    return hasForgotten;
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
    return this.look().catch((again) =>
      isStoreError(again) && !isOutage(again) ? true : Promise.reject(again),
    );
  }

  private async updateIfDue(stop: AbortSignal): Promise<void> {
    const { firstState, listing } = this;
    const onCard = this.parts.countOnCard?.() ?? 0;
    // The next upload looks again, in case `forget` has written to the manifest.
    this.firstState = this.preparing = undefined;
    if (!listing || performance.now() - listing.at > LISTING_MS) {
      const state = await (firstState ?? manifestState(this.parts.queue));
      if (!hasUnwritten(state) && !isTrimDue(state, onCard)) return;
      await this.look();
    }
    const { pieces = [] } = this.listing ?? {};
    this.listing = undefined;
    const { code, parts } = await this.load();
    await code.updateManifest(parts, pieces, stop, onCard);
  }
}
