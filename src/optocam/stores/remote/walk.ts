import { NotFromStore } from "../store.ts";

/** Folders that link to themselves would otherwise be listed for ever. */
const DEEPEST_FOLDER = 64;

/** Lists `folder` and every folder below it. `list` gives the names of a folder's subfolders. */
export async function walkFolders(
  label: string,
  folder: string,
  list: (folder: string) => Promise<string[]>,
): Promise<void> {
  if (folder.split("/").length > DEEPEST_FOLDER)
    throw new NotFromStore(`The folders of the store ${label} never end.`);
  for (const name of await list(folder)) await walkFolders(label, `${folder}/${name}`, list);
}
