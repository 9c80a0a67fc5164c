// What an object carries beside its bytes.
import { lookup } from "mrmime";
import type { HttpReply } from "../http/messages.ts";
import type { Content, StoredDetails } from "../store.ts";

/** In seconds, as rclone writes and reads it. */
const MTIME = "x-amz-meta-mtime";
const SHA256 = "x-amz-meta-sha256";

export const dateHeader = (mtimeMs: number) => ({ [MTIME]: String(Math.floor(mtimeMs) / 1000) });

export const metadataOf = (key: string, { sha256, mtimeMs }: Content): Record<string, string> => ({
  "content-type": lookup(key) ?? "application/octet-stream",
  [SHA256]: sha256,
  ...(mtimeMs !== undefined && dateHeader(mtimeMs)),
});

export function detailsOf({ headers }: HttpReply): StoredDetails {
  const seconds = Number(headers[MTIME]);
  return {
    size: Number(headers["content-length"]),
    mtimeMs: Number.isFinite(seconds) ? Math.round(seconds * 1000) : undefined,
    sha256: headers[SHA256]?.toString(),
  };
}

/** The headers that a copy with new metadata would otherwise lose. */
export const keptHeaders = ({ headers }: HttpReply): Record<string, string> =>
  Object.fromEntries(
    Object.entries(headers)
      .filter(([name]) =>
        /^(x-amz-(meta-|storage-class|server-side-encryption)|content-(type|disposition|language)|cache-control)/.test(
          name,
        ),
      )
      .map(([name, value]) => [name, String(value)]),
  );

/** Unset where the bucket keeps no versions. */
export function versionOf({ headers }: HttpReply): string | undefined {
  const version = headers["x-amz-version-id"]?.toString();
  return version === "null" ? undefined : version || undefined;
}
