// The requests that carry a file too large for one PUT.
import type { HttpReply } from "../http/messages.ts";
import { fieldsOf } from "../http/xml.ts";
import { type Content, contentOf, type Transfer } from "../store.ts";
import type { S3Client } from "./client.ts";

/** S3 takes up to 10,000 parts, each but the last of at least 5 MiB. */
const MOST_PARTS = 10_000;
const PART_BYTES = 8 * 1024 * 1024;

/** A part's hashes go ahead of it, so one part at a time is held. Its buffer is reused. */
async function* partsOf(content: Content, transfer: Transfer): AsyncGenerator<Buffer> {
  const part = Buffer.allocUnsafe(Math.max(PART_BYTES, Math.ceil(content.size / MOST_PARTS)));
  let filled = 0;
  for await (const chunk of content.chunks()) {
    transfer.signal.throwIfAborted();
    transfer.onProgress(0);
    for (let at = 0; at < chunk.length; ) {
      const copied = chunk.copy(part, filled, at);
      at += copied;
      filled = (filled + copied) % part.length;
      if (filled === 0) yield part;
    }
  }
  if (filled > 0) yield part.subarray(0, filled);
}

export class MultipartUpload {
  private readonly etags: string[] = [];

  constructor(
    private readonly client: S3Client,
    private readonly key: string,
    readonly uploadId: string,
  ) {}

  static async begin(client: S3Client, key: string, headers: Record<string, string>, transfer: Transfer) {
    const reply = await client.send({ method: "POST", key, query: { uploads: "" }, headers }, transfer);
    const { UploadId } = await fieldsOf(reply.body);
    if (!reply.ok || !UploadId) throw await client.fault(reply, `the start of ${key}`);
    return new MultipartUpload(client, key, UploadId);
  }

  async send(content: Content, transfer: Transfer): Promise<void> {
    const { client, key, uploadId, etags } = this;
    for await (const part of partsOf(content, transfer)) {
      const query = { partNumber: etags.length + 1, uploadId };
      const reply = await client.send({ method: "PUT", key, query, body: contentOf(part) }, transfer);
      const { etag } = reply.headers;
      if (!reply.ok || !etag) throw await client.fault(reply, `part ${query.partNumber} of ${key}`);
      etags.push(etag);
    }
  }

  /** Asks for the parts to be joined under the key. Until then nothing shows there. */
  complete(condition: Record<string, string>, transfer: Transfer): Promise<HttpReply> {
    const { client, key, uploadId } = this;
    const parts = this.etags.map(
      (etag, at) => `<Part><PartNumber>${at + 1}</PartNumber><ETag>${etag}</ETag></Part>`,
    );
    const body = contentOf(
      Buffer.from(`<CompleteMultipartUpload>${parts.join("")}</CompleteMultipartUpload>`),
    );
    const headers = { ...condition, "content-type": "application/xml" };
    return client.send({ method: "POST", key, query: { uploadId }, headers, body }, transfer);
  }

  async abort(transfer: Transfer): Promise<void> {
    const { client, key, uploadId } = this;
    const reply = await client.send({ method: "DELETE", key, query: { uploadId } }, transfer);
    if (!reply.ok && reply.status !== 404)
      throw await client.fault(reply, `the removal of the parts of ${key}`, "store");
  }
}
