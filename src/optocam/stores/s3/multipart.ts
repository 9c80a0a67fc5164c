// The requests that carry a file in parts.
import { createHash } from "node:crypto";
import type { HttpReply } from "../http/messages.ts";
import { fieldsOf, readXml } from "../http/xml.ts";
import { type Content, contentOf, sliceOf, type Transfer } from "../store.ts";
import type { HashedBody, S3Client } from "./client.ts";

/** S3 takes up to 10,000 parts, each but the last of at least 5 MiB. */
const MOST_PARTS = 10_000;
export const PART_BYTES = 5 * 1024 * 1024;

/** A part's hashes go ahead of it. It is read twice, so that no part is held in memory. */
async function partOf(content: Content, from: number, to: number, transfer: Transfer) {
  const [sha256, md5] = [createHash("sha256"), createHash("md5")];
  for await (const chunk of sliceOf(content.unthrottled ?? content, from, to).chunks()) {
    transfer.signal.throwIfAborted();
    transfer.onProgress(0);
    sha256.update(chunk);
    md5.update(chunk);
  }
  const digest = md5.digest();
  const body: HashedBody = {
    ...sliceOf(content, from, to),
    sha256: sha256.digest("hex"),
    digest: async () => digest,
  };
  return { body, md5: digest.toString("hex") };
}

export class MultipartUpload {
  /** The ETag and size of each part that the server has, by its number. */
  private readonly parts = new Map<number, { etag: string; size: number }>();

  constructor(
    private readonly client: S3Client,
    private readonly key: string,
    readonly uploadId: string,
    /** With KMS encryption, an ETag is no MD5. */
    readonly hasOpaqueEtags = false,
  ) {}

  static async begin(client: S3Client, key: string, headers: Record<string, string>, transfer: Transfer) {
    const reply = await client.send({ method: "POST", key, query: { uploads: "" }, headers }, transfer);
    const { UploadId } = await fieldsOf(reply.body);
    if (!reply.ok || !UploadId) throw await client.fault(reply, `the start of ${key}`);
    const isKms = String(reply.headers["x-amz-server-side-encryption"]).includes("kms");
    return new MultipartUpload(client, key, UploadId, isKms);
  }

  /** Asks which parts the server has. False if it no longer knows the upload, or may not say. */
  async listParts(transfer: Transfer): Promise<boolean> {
    const { client, key, uploadId, parts } = this;
    for (let after = 0; ; ) {
      const query = { uploadId, ...(after > 0 && { "part-number-marker": after }) };
      const { reply, rest } = await readXml(
        client.settings.label,
        "Part",
        ({ PartNumber, ETag = "", Size }) =>
          parts.set(Number(PartNumber), { etag: ETag, size: Number(Size) }),
        (sink) => client.send({ method: "GET", key, query, sink }, transfer),
      );
      if ([400, 403, 404, 501].includes(reply.status)) return false;
      if (!reply.ok) throw await client.fault(reply, `a listing of the parts of ${key}`, "store");
      const next = Number(rest.NextPartNumberMarker);
      if (rest.IsTruncated !== "true" || !(next > after)) return true;
      after = next;
    }
  }

  /** Sends each part that the server lacks, or that has another MD5 than the photo's. */
  async send(content: Content, transfer: Transfer): Promise<void> {
    const { client, key, uploadId, parts } = this;
    const partBytes = Math.max(PART_BYTES, Math.ceil(content.size / MOST_PARTS));
    let isResuming = true;
    for (let from = 0, partNumber = 1; from < content.size; from += partBytes, partNumber++) {
      const { body, md5 } = await partOf(content, from, Math.min(from + partBytes, content.size), transfer);
      const held = parts.get(partNumber);
      if (held?.size === body.size && (this.hasOpaqueEtags || held.etag.toLowerCase().includes(md5)))
        continue;
      if (isResuming) transfer.onResume?.(from);
      isResuming = false;
      const reply = await client.send(
        { method: "PUT", key, query: { partNumber, uploadId }, body },
        transfer,
      );
      const { etag } = reply.headers;
      if (!reply.ok || !etag) throw await client.fault(reply, `part ${partNumber} of ${key}`);
      parts.set(partNumber, { etag, size: body.size });
    }
    if (isResuming) transfer.onResume?.(content.size);
  }

  /** Asks for the parts to be joined under the key. Until then nothing shows there. */
  complete(condition: Record<string, string>, transfer: Transfer): Promise<HttpReply> {
    const { client, key, uploadId } = this;
    const parts = [...this.parts]
      .sort(([a], [b]) => a - b)
      .map(([number, { etag }]) => `<Part><PartNumber>${number}</PartNumber><ETag>${etag}</ETag></Part>`);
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

  /** The text of a note from which `fromNote` finds this upload again. */
  get note(): string {
    const { key, uploadId: id, hasOpaqueEtags } = this;
    return new URLSearchParams({ key, id, ...(hasOpaqueEtags && { etags: "opaque" }) }).toString();
  }

  static fromNote(client: S3Client, note: string): MultipartUpload | undefined {
    const { key, id, etags } = Object.fromEntries(new URLSearchParams(note));
    // Without an ID, the abort would be a DELETE of the photo itself.
    return key && id ? new MultipartUpload(client, key, id, etags === "opaque") : undefined;
  }
}
