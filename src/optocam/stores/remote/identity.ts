// Telling whether a server is still the store that the index describes.
import { createHash, randomBytes } from "node:crypto";
import { readState, shortHash, writeState } from "../../local/state.ts";
import {
  Archived,
  hashStored,
  type Recorded,
  type Store,
  StoreFault,
  type StoreOptions,
  type Transfer,
} from "../store.ts";

/** The ID comes from the address, so that an idle sync needs no request. `--new-store` picks a random one. */
export function storeId(address: string, access: StoreOptions["access"]): string {
  const stateFile = `stores/${shortHash(address)}.json`;
  if (access === "new") writeState(stateFile, { path: address, id: randomBytes(8).toString("hex") });
  const derived = createHash("sha256").update(address).digest("hex").slice(0, 16);
  return readState<{ id: string }>(stateFile)?.id ?? derived;
}

/** Throws unless the store holds at least half of `sample`. Its owner may have deleted the others. */
export async function checkNotEmptied(store: Store, sample: Recorded[], transfer: Transfer): Promise<void> {
  if (sample.length === 0) return;
  const found = await Promise.all(sample.map(({ key }) => store.stat(key, transfer)));
  const held = sample.filter(({ size }, at) => found[at]?.size === size).sort((a, b) => a.size - b.size);
  // One photo is read, since another store may have the same names and sizes.
  for (const { key, sha256 } of held.length >= sample.length / 2 ? held : []) {
    const stored = await hashStored(store, key, transfer).catch((error) =>
      error instanceof Archived ? { sha256 } : Promise.reject(error),
    );
    if (stored?.sha256 === sha256) return;
  }
  throw new StoreFault(
    `The store ${store.label} has been emptied or replaced: photos that were stored there are gone.`,
    {
      hint: "Check that its disk is mounted. If it is meant to be new, send everything again: optocam sync --new-store",
      isLasting: true,
    },
  );
}
