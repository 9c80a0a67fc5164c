// Every kind of store. test/optocam/stores/kinds.test.ts fails if one lacks its contract suite or its docs.
import type { Store, StoreOptions } from "./store.ts";

interface StoreKind {
  /** Its heading in docs/optocam-stores.md. In lower case, its folder here and in the tests. */
  name: string;
  /** The URL schemes that select it. A plain path has the scheme "". */
  schemes: string[];
  /** What to give `--to`, for help and hints. */
  usage: string;
  load(): Promise<{ open(address: string, options: StoreOptions): Store | Promise<Store> }>;
}

export const STORE_KINDS: StoreKind[] = [
  { name: "Directory", schemes: [""], usage: "a directory", load: () => import("./directory/open.ts") },
  {
    name: "WebDAV",
    schemes: ["http", "https"],
    usage: "https://user@host/path for WebDAV",
    load: () => import("./webdav/open.ts"),
  },
  { name: "SFTP", schemes: ["sftp"], usage: "sftp://user@host/path", load: () => import("./sftp/open.ts") },
  { name: "S3", schemes: ["s3"], usage: "s3://bucket/prefix", load: () => import("./s3/open.ts") },
];

export const STORE_USAGE = STORE_KINDS.map(({ usage }) => usage)
  .join(", ")
  .replace(/, ([^,]*)$/, ", or $1");

export const RESUMING_STORES = "a directory, SFTP, S3, or WebDAV on Apache or Nextcloud";
