// The two ways in which a WebDAV server can resume an upload. Each leaves the whole file at the part's key.
import { posix } from "node:path";
import { shortHash } from "../../local/state.ts";
import { completePart, type ReadableFile } from "../resume.ts";
import { type Content, sliceOf, type Transfer } from "../store.ts";
import { dateHeaders, type WebDavClient } from "./client.ts";

/** Nextcloud takes up to 10,000 chunks, each but the last of at least this size. */
export const CHUNK_BYTES = 5 * 1024 * 1024;
const MOST_CHUNKS = 10_000;

function readable(client: WebDavClient, part: string, transfer: Transfer): ReadableFile {
  return {
    id: shortHash(client.label + part),
    read: (from, to, take) =>
      client.get(
        part,
        {
          headers: { range: `bytes=${from}-${to - 1}` },
          sink(headers) {
            // A server may ignore the range and send the whole file.
            let position = Number(/^bytes (\d+)-/.exec(headers["content-range"] ?? "")?.[1] ?? 0);
            return (chunk) => {
              const wanted = chunk.subarray(Math.max(0, from - position));
              position += chunk.length;
              return take(wanted);
            };
          },
        },
        transfer,
      ),
  };
}

/** Apache writes a PUT with `Content-Range` straight into the file, so what arrives before a cut stays. */
export async function uploadInRanges(
  client: WebDavClient,
  part: string,
  content: Content,
  transfer: Transfer,
) {
  const found = await client.stat(part, transfer);
  // Apache removes a file that an interrupted PUT has created, so the file must exist first.
  if (!found) await client.upload(part, sliceOf(content, 0, 0), transfer);
  const write = async (from: number) => {
    if (from === content.size) return;
    const range = { "content-range": `bytes ${from}-${content.size - 1}/${content.size}` };
    await client.upload(part, sliceOf(content, from, content.size), transfer, range);
  };
  const length = Math.min(found?.size ?? 0, content.size);
  await completePart({ ...readable(client, part, transfer), write }, length, content, transfer);
}

/** Nextcloud's chunked upload, version 2. The server itself removes chunks after a day without a write. */
export class ChunkedUploads {
  /** `uploads` is a client for the user's `/remote.php/dav/uploads/<user>/`. */
  constructor(
    private readonly client: WebDavClient,
    private readonly uploads: WebDavClient,
  ) {}

  async upload(part: string, content: Content, transfer: Transfer): Promise<void> {
    const { client, uploads } = this;
    const { size } = content;
    const chunkBytes = Math.max(CHUNK_BYTES, Math.ceil(size / MOST_CHUNKS));
    const folder = `optocam-${shortHash(client.label + part)}`;
    const chunkAt = (offset: number) => `${folder}/${String(offset / chunkBytes + 1).padStart(5, "0")}`;
    const headers = { destination: client.urlOf(part), "oc-total-length": String(size) };
    const makeFolder = async () => {
      const reply = await uploads.send("MKCOL", `${folder}/`, transfer, { headers });
      return reply.ok || reply.status === 405;
    };

    await client.makeFolder(posix.dirname(part), transfer);
    let isJoined = (await client.stat(part, transfer))?.size === size;
    // A server that only has Nextcloud's paths, or a proxy that hides the uploads, gets the file in one piece.
    if (!isJoined && !(await makeFolder())) return client.upload(part, content, transfer);
    const sizes = new Map<string, number>();
    if (!isJoined) await uploads.listFolder(folder, (chunk) => sizes.set(chunk.key, chunk.size), transfer);
    let length = 0;
    while (length + chunkBytes < size && sizes.get(chunkAt(length)) === chunkBytes) length += chunkBytes;

    const write = async (from: number) => {
      if (from === size) return;
      if (isJoined) {
        // The joined file is damaged, and its chunks are gone.
        await client.remove(part, transfer);
        await makeFolder();
      }
      for (let at = isJoined ? 0 : from; at < size; at += chunkBytes) {
        const body = sliceOf(content, at, Math.min(at + chunkBytes, size));
        const reply = await uploads.send("PUT", chunkAt(at), transfer, { headers, body });
        if (!reply.ok) throw client.fault(reply, "PUT", part, `an upload of ${body.size} bytes`);
      }
      const joining = { ...headers, ...dateHeaders(content) };
      const reply = await uploads.moveTo(`${folder}/.file`, client.pathOf(part), transfer, joining);
      if (!reply.ok) throw client.fault(reply, "MOVE", part);
      isJoined = true;
    };
    await completePart(
      { ...readable(client, part, transfer), write },
      isJoined ? size : length,
      content,
      transfer,
    );
  }

  close(): void {
    this.uploads.http.close();
  }
}
