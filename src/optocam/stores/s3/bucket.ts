// Plain operations on the objects below the store's prefix.
import { type ParsedUrlQueryInput, unescape as percentDecode } from "node:querystring";
import { checkIsFile, type GetOptions } from "../http/downloads.ts";
import { notFromStore } from "../http/faults.ts";
import { encodePath, type HttpReply } from "../http/messages.ts";
import { fieldsOf, readXml, type XmlFields } from "../http/xml.ts";
import { Archived, type Content, type StoredFile, type Transfer } from "../store.ts";
import type { S3Client } from "./client.ts";
import { detailsOf, versionOf } from "./metadata.ts";

type ListQuery = { prefix: string } & ParsedUrlQueryInput;

export class Bucket {
  readonly label: string;
  /** The version of each temporary file that this process wrote, where the bucket keeps versions. */
  private readonly versions = new Map<string, string | undefined>();
  /** Set once the server has refused to delete a version. */
  keepsDeleted = false;

  constructor(private readonly client: S3Client) {
    this.label = client.settings.label;
  }

  async upload(
    key: string,
    body: Content,
    transfer: Transfer,
    headers: Record<string, string> = {},
  ): Promise<void> {
    const reply = await this.client.send({ method: "PUT", key, headers, body }, transfer);
    if (!reply.ok) throw await this.client.fault(reply, `an upload of ${body.size} bytes`);
    this.versions.set(key, versionOf(reply));
  }

  async get(key: string, asked: GetOptions, transfer: Transfer) {
    const reply = await this.client.send({ ...asked, method: "GET", key }, transfer);
    const { Code } = reply.ok ? { Code: "" } : await fieldsOf(reply.body);
    if (reply.ok || Code === "NoSuchKey") return reply.ok;
    throw Code === "InvalidObjectState" ? new Archived(key) : await this.client.fault(reply, `GET ${key}`);
  }

  async listedSize(key: string, transfer: Transfer): Promise<number | undefined> {
    const prefix = this.client.settings.prefix + key;
    const [first] = (await this.page({ prefix, "max-keys": 1 }, transfer)).files;
    return first?.key === prefix ? first.size : undefined;
  }

  /** How many keys begin with `start`, up to a page's worth. */
  async count(start: string, transfer: Transfer): Promise<number> {
    return (await this.page({ prefix: this.client.settings.prefix + start }, transfer)).files.length;
  }

  async walk(folder: string, take: (file: StoredFile) => unknown, transfer: Transfer): Promise<void> {
    const prefix = `${this.client.settings.prefix}${folder}/`;
    for await (const { key, size } of this.entries({ prefix }, transfer)) {
      const below = key.slice(prefix.length);
      if (!/(^|\/)(\.|\/|$)/.test(below)) await take({ key: `${folder}/${below}`, size });
    }
  }

  async topFolders(transfer: Transfer): Promise<string[]> {
    const { prefix } = this.client.settings;
    const names: string[] = [];
    for await (const { key } of this.entries({ prefix, delimiter: "/" }, transfer))
      names.push(key.slice(prefix.length, -1));
    return names.filter((name) => /^[^.]/.test(name));
  }

  private async *entries(asked: ListQuery, transfer: Transfer): AsyncGenerator<StoredFile> {
    let token: string | undefined;
    do {
      const { files, isLast, next } = await this.page(
        { ...asked, ...(token && { "continuation-token": token }) },
        transfer,
      );
      if (!isLast && (!next || next === token)) throw notFromStore(this.label, "a list of files");
      yield* files;
      token = isLast ? undefined : next;
    } while (token);
  }

  /** One page of a listing, with keys from the top of the bucket. With a `delimiter`, it gives only the folders. */
  private async page(asked: ListQuery, transfer: Transfer) {
    const query = { "list-type": 2, "encoding-type": "url", ...asked };
    // Whether the server encoded the keys may be said only after them.
    const items: XmlFields[] = [];
    const { reply, rest } = await readXml(
      this.label,
      asked.delimiter ? "CommonPrefixes" : "Contents",
      (fields) => items.push(fields),
      (sink) => this.client.send({ method: "GET", query, sink }, transfer),
    );
    if (!reply.ok) throw await this.client.fault(reply, `a listing of ${asked.prefix}`, "store");
    if (rest.ListBucketResult === undefined) throw notFromStore(this.label, "a list of files");
    const files = items.map(({ Prefix = "", Key = Prefix, Size }) => ({
      key: rest.EncodingType === "url" ? percentDecode(Key.replaceAll("+", " ")) : Key,
      size: Number(Size),
    }));
    return { files, isLast: rest.IsTruncated !== "true", next: rest.NextContinuationToken };
  }

  async head(key: string, transfer: Transfer): Promise<HttpReply | undefined> {
    const reply = await this.client.send({ method: "HEAD", key }, transfer);
    if (reply.status === 404) return undefined;
    if (!reply.ok) throw await this.client.fault(reply, `HEAD ${key}`);
    await checkIsFile(this, key, reply.headers, detailsOf(reply).size, transfer);
    return reply;
  }

  async exists(key: string, transfer: Transfer): Promise<boolean> {
    return (await this.head(key, transfer)) !== undefined;
  }

  /** Where the bucket keeps versions, a DELETE that names none frees nothing. */
  async delete(key: string, transfer: Transfer): Promise<void> {
    const head = this.versions.has(key) ? undefined : await this.head(key, transfer);
    if (!head && !this.versions.has(key)) return;
    const versionId = head ? versionOf(head) : this.versions.get(key);
    this.versions.delete(key);
    let reply = await this.client.send(
      { method: "DELETE", key, ...(versionId && { query: { versionId } }) },
      transfer,
    );
    if (versionId && reply.status === 403) {
      this.keepsDeleted = true;
      reply = await this.client.send({ method: "DELETE", key }, transfer);
    }
    if (!reply.ok && reply.status !== 404) throw await this.client.fault(reply, `DELETE ${key}`);
  }

  copy(from: string, key: string, metadata: Record<string, string>, transfer: Transfer) {
    const { bucket, prefix } = this.client.settings;
    const source = encodePath(`/${bucket}/${prefix}${from}`);
    const headers = { ...metadata, "x-amz-copy-source": source, "x-amz-metadata-directive": "REPLACE" };
    return this.client.send({ method: "PUT", key, headers }, transfer);
  }
}
