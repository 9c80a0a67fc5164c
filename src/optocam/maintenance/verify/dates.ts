// Gives stored copies the dates of their photos. Early releases left each with the date of its upload.
import { FileChanged, readPhoto } from "../../photos/reading.ts";
import type { Photo } from "../../photos/scan.ts";
import type { Image, StoredObject } from "../../queue/catalog.ts";
import type { StallGuard } from "../../stores/stall.ts";
import { isSameDate, type Store } from "../../stores/store.ts";

/** A copy whose content has just been found intact, with what else is known of its photo. */
export interface IntactCopy {
  key: string;
  sha256: string;
  object?: StoredObject | undefined;
  /** The current version under the photo's name, which may be another photo. */
  image?: Image | undefined;
  photo?: Photo | undefined;
}

export class DateRepair {
  private readonly seen = new Set<string>();

  constructor(
    private readonly store: Store,
    private readonly guard: StallGuard,
    private readonly counts: { dated: number; undated: number },
  ) {}

  async restore({ key, sha256, object, image, photo }: IntactCopy): Promise<void> {
    const { store, guard } = this;
    // The index comes first: copying a card can give every file on it a new date.
    const takenAt =
      object?.taken_at ?? (image?.sha256 === sha256 ? image.taken_at : undefined) ?? photo?.mtimeMs;
    if (takenAt === undefined || this.seen.has(key)) return;
    this.seen.add(key);
    const found = await guard.run((transfer) => store.stat(key, transfer));
    if (!found || isSameDate(found.mtimeMs, takenAt)) return;
    // An upload comes after its photo, so an earlier date is the truer one, unless the copy never had any.
    const wasNeverDated = object !== undefined && object.taken_at === undefined;
    if (found.mtimeMs !== undefined && found.mtimeMs < takenAt && !wasNeverDated) return;
    const content = photo && (await readPhoto(photo));
    if (content && content.sha256 !== sha256) throw new FileChanged();
    const isSet = await guard.run((transfer) => store.setDate(key, takenAt, transfer, content));
    content?.recycle();
    this.counts[isSet ? "dated" : "undated"]++;
  }
}
