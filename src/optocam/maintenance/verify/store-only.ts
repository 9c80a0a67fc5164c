// Checks a store against its own manifests, with no Redis and no photo folder.
import { toPhoto } from "../../manifest/records.ts";
import { noManifest } from "../list-photos.ts";
import { cameraFolders, isWantedCamera, manifestsOf, type PhotoSources } from "../photo-sources.ts";
import { isExpected, StoredCopies, type VerifyReport } from "./copies.ts";

/** Gives the store's name. */
export async function verifyStore(sources: PhotoSources, report: VerifyReport): Promise<string> {
  let label: string | undefined;
  for await (const manifest of manifestsOf(sources, await cameraFolders(sources))) {
    const { store } = manifest.folder;
    if (manifest.pieces.length > 0) label = store.label;
    const copies = new StoredCopies(store, report);
    await copies.checkPieces(manifest);
    const unnamed = new Set<string>();
    await copies.guard.run((transfer) => store.list(({ key }) => unnamed.add(key), transfer));
    for (const page of manifest.pages()) {
      for (const { key } of page) unnamed.delete(key);
      const expected = page.filter(
        (record) => isExpected(record) && isWantedCamera(sources, toPhoto(record)),
      );
      await copies.check(expected, page);
    }
    report.notInManifest += unnamed.size;
  }
  if (!label) throw noManifest(sources.camera);
  return label;
}
