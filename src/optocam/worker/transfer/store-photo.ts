// Asks the index before the store, so that a photo whose bytes are there already crosses the link no more.
import { findImages, findObjects, isForgotten, type StoredObject } from "../../queue/catalog.ts";
import type { StoredRecord } from "../../queue/commit.ts";
import type { StreamEntry } from "../../queue/entries.ts";
import type { Queue } from "../../queue/script.ts";
import { candidateKeys, place, placeAgain } from "../../stores/place.ts";
import type { Content, Store, Transfer } from "../../stores/store.ts";

/** Stores content under the first of its names that the index does not give to another photo. */
export function placeBesideKnown(
  store: Store,
  wanted: string,
  content: Content,
  transfer: Transfer,
  known: ReadonlyMap<string, StoredObject>,
) {
  const isTaken = (key: string) => (known.get(key) ?? content).sha256 !== content.sha256;
  return place(store, wanted, content, transfer, isTaken);
}

export async function storePhoto(
  { queue, store, entry }: { queue: Queue; store: Store; entry: StreamEntry },
  wanted: string,
  content: Content,
  transfer: Transfer,
): Promise<Pick<StoredRecord, "key" | "written" | "forgotten">> {
  const { image_id = "", fingerprint, again } = entry.fields;
  const wasTried = entry.mayBeStored && !store.directory;
  const earlierCopy = () => (wasTried ? placeAgain(store, wanted, content, transfer) : undefined);
  // A new photo needs no look-up. Another program's entry may name a stored file by a new ID.
  if (!entry.isIndexed && fingerprint && !again)
    return (await earlierCopy()) ?? place(store, wanted, content, transfer);
  const { sha256, size } = content;
  const keys = [...candidateKeys(wanted, sha256)];
  const [known, images] = await Promise.all([findObjects(queue, keys), findImages(queue, [image_id])]);
  if (!again) {
    const copies = [...known.values()].filter((object) => object.sha256 === sha256 && !object.replaced);
    const copy = copies.find(({ forgotten }) => !forgotten);
    if (isForgotten(sha256, copies, images.get(image_id))) {
      // In a store that never had it, the record takes a name that no other photo can have.
      return { key: copies[0]?.id ?? keys[1] ?? wanted, written: false, forgotten: true };
    }
    const found = copy && (await store.stat(copy.id, transfer));
    if (copy && found?.size === size && (found.sha256 ?? sha256) === sha256) {
      return { key: copy.id, written: false };
    }
  }
  return (await earlierCopy()) ?? placeBesideKnown(store, wanted, content, transfer, known);
}
