import { type ParsedUrlQueryInput, unescape as percentDecode } from "node:querystring";
import { setTimeout as sleep } from "node:timers/promises";
import { encodePath, type HttpReply, type HttpRequest } from "../http/client.ts";
import { notFromStore } from "../http/faults.ts";
import { fieldsOf, readXml, type XmlFields } from "../http/xml.ts";
import { RemoteStore } from "../remote/store.ts";
import {
  Archived,
  type Content,
  contentOf,
  isSameDate,
  type Store,
  type StoredDetails,
  type StoredFile,
  type StoreOptions,
  type StoreWarning,
  type Transfer,
} from "../store.ts";
import { isEtagOf, md5Of, S3Client } from "./client.ts";
import { dateHeader, detailsOf, keptHeaders, metadataOf, versionOf } from "./metadata.ts";
import { MultipartUpload } from "./multipart.ts";
import { readProfile } from "./profile.ts";
import { s3Settings } from "./settings.ts";

/** S3's limit for one PUT, and for one copy. */
const LARGEST_PUT_BYTES = 5 * 1024 ** 3;
const IF_FREE = { "if-none-match": "*" };
/** Stays in each camera's folder, so that one request shows whether the server honours `IF_FREE`. */
const CONDITION_FILE = ".optocam-condition";
const OWN_TEXT = contentOf(Buffer.from('{"format":1}\n'));
/** R2 and Google allow one write a second to a key. */
const REWRITE_MS = 1100;
/** Parts are paid for but show in no listing, so a temporary file with this ending leads a sweep to them. */
const PARTS_NOTE = "parts";

class S3Store extends RemoteStore {
  /** The version of each temporary file that this process wrote, where the bucket keeps versions. */
  private readonly versions = new Map<string, string | undefined>();
  private keepsDeleted = false;
  private honoursCondition: Promise<boolean> | undefined;

  constructor(
    private readonly client: S3Client,
    options: StoreOptions,
  ) {
    super(client.settings.label, client.http, options);
  }

  async stat(key: string, transfer: Transfer): Promise<StoredDetails | undefined> {
    const head = await this.head(key, transfer);
    return head && detailsOf(head);
  }

  /** By a copy onto itself. Where the bucket keeps versions, that would store and bill the photo twice. */
  async setDate(key: string, mtimeMs: number, transfer: Transfer, content?: Content): Promise<boolean> {
    const head = await this.head(key, transfer);
    if (!head || versionOf(head) || detailsOf(head).size > LARGEST_PUT_BYTES) return false;
    const metadata = {
      ...(content && metadataOf(key, content)),
      ...keptHeaders(head),
      ...dateHeader(mtimeMs),
    };
    const reply = await this.copy(key, key, metadata, transfer);
    if (reply.status >= 500 && reply.status !== 501) throw await this.client.fault(reply, `a copy to ${key}`);
    return reply.ok && isSameDate((await this.stat(key, transfer))?.mtimeMs, mtimeMs);
  }

  protected async warnings(): Promise<StoreWarning[]> {
    const message =
      "The bucket keeps versions, and these keys may not delete one, so temporary files stay on the bill.";
    return this.keepsDeleted
      ? [{ message, hint: "Allow s3:DeleteObjectVersion below <prefix>/*/.optocam-tmp/." }]
      : [];
  }

  protected async hasMarker(transfer: Transfer): Promise<boolean> {
    const reply = await this.client.send({ method: "GET", key: this.marker }, transfer);
    if (reply.ok && contentOf(reply.body).sha256 !== OWN_TEXT.sha256)
      throw notFromStore(this.label, "an answer from S3");
    const { Code } = reply.ok ? { Code: "" } : await fieldsOf(reply.body);
    if (reply.ok || Code === "InvalidObjectState" || Code === "NoSuchKey") return Code !== "NoSuchKey";
    throw await this.client.fault(reply, `GET ${this.marker}`, "store");
  }

  protected async makeMarker(transfer: Transfer): Promise<void> {
    const reply = await this.client.send({ method: "PUT", key: this.marker, body: OWN_TEXT }, transfer);
    if (!reply.ok) throw await this.client.fault(reply, `PUT ${this.marker}`, "store");
  }

  protected async create(key: string, content: Content, transfer: Transfer): Promise<boolean> {
    this.honoursCondition ??= this.tryCondition(transfer).catch((error) => {
      this.honoursCondition = undefined;
      throw error;
    });
    const isHonoured = await this.honoursCondition;
    if (content.size > LARGEST_PUT_BYTES)
      return !(await this.exists(key, transfer)) && this.createInParts(key, content, transfer);
    const write = (to: string) =>
      isHonoured ? this.putIfFree(to, content, transfer) : this.putStaged(to, content, transfer);
    return this.detectRefusedName(
      () => write(key),
      () => this.staging.withTemp("test", (temp) => write(temp).finally(() => this.remove(temp, transfer))),
    );
  }

  protected async upload(key: string, body: Content, transfer: Transfer): Promise<void> {
    const reply = await this.client.send({ method: "PUT", key, body }, transfer);
    if (!reply.ok) throw await this.client.fault(reply, `an upload of ${body.size} bytes`);
    this.versions.set(key, versionOf(reply));
  }

  protected async remove(key: string, transfer: Transfer): Promise<void> {
    if (key.endsWith(`.${PARTS_NOTE}`)) await (await this.notedIn(key, transfer))?.abort(transfer);
    await this.delete(key, transfer);
  }

  protected async get(key: string, asked: Pick<HttpRequest, "sink" | "headers">, transfer: Transfer) {
    const reply = await this.client.send({ ...asked, method: "GET", key }, transfer);
    const { Code } = reply.ok ? { Code: "" } : await fieldsOf(reply.body);
    if (reply.ok || Code === "NoSuchKey") return reply.ok;
    throw Code === "InvalidObjectState" ? new Archived(key) : await this.client.fault(reply, `GET ${key}`);
  }

  /** An archived object is known by the hashes that were taken when it was stored. */
  protected override compare(key: string, content: Content, transfer: Transfer) {
    return super.compare(key, content, transfer).catch(async (error) => {
      if (!(error instanceof Archived)) throw error;
      const head = await this.head(key, transfer);
      if (!head) return undefined;
      const { sha256 } = detailsOf(head);
      const isSame = sha256 ? sha256 === content.sha256 : isEtagOf(await md5Of(content, transfer), head);
      return isSame ? "same" : "different";
    });
  }

  protected async listedSize(key: string, transfer: Transfer): Promise<number | undefined> {
    const prefix = this.client.settings.prefix + key;
    const [first] = (await this.page({ prefix, "max-keys": 1 }, transfer)).files;
    return first?.key === prefix ? first.size : undefined;
  }

  protected async walk(folder: string, take: (file: StoredFile) => unknown, transfer: Transfer) {
    const prefix = `${this.client.settings.prefix}${folder}/`;
    let token: string | undefined;
    do {
      const { files, isLast, next } = await this.page(
        { prefix, ...(token && { "continuation-token": token }) },
        transfer,
      );
      if (!isLast && (!next || next === token)) throw notFromStore(this.label, "a list of files");
      for (const { key, size } of files) {
        const below = key.slice(prefix.length);
        if (!/(^|\/)(\.|\/|$)/.test(below)) await take({ key: `${folder}/${below}`, size });
      }
      token = isLast ? undefined : next;
    } while (token);
  }

  /** One page of a listing, with keys from the top of the bucket. */
  private async page(asked: { prefix: string } & ParsedUrlQueryInput, transfer: Transfer) {
    const query = { "list-type": 2, "encoding-type": "url", ...asked };
    // Whether the server encoded the keys may be said only after them.
    const items: XmlFields[] = [];
    const { reply, rest } = await readXml(
      this.label,
      "Contents",
      (fields) => items.push(fields),
      (sink) => this.client.send({ method: "GET", query, sink }, transfer),
    );
    if (!reply.ok) throw await this.client.fault(reply, `a listing of ${asked.prefix}`, "store");
    if (rest.ListBucketResult === undefined) throw notFromStore(this.label, "a list of files");
    const files = items.map(({ Key = "", Size }) => ({
      key: rest.EncodingType === "url" ? percentDecode(Key.replaceAll("+", " ")) : Key,
      size: Number(Size),
    }));
    return { files, isLast: rest.IsTruncated !== "true", next: rest.NextContinuationToken };
  }

  private async head(key: string, transfer: Transfer): Promise<HttpReply | undefined> {
    const reply = await this.client.send({ method: "HEAD", key }, transfer);
    if (reply.status === 404) return undefined;
    if (!reply.ok) throw await this.client.fault(reply, `HEAD ${key}`);
    await this.checkIsFile(key, reply.headers, detailsOf(reply).size, transfer);
    return reply;
  }

  private async exists(key: string, transfer: Transfer): Promise<boolean> {
    return (await this.head(key, transfer)) !== undefined;
  }

  /** Where the bucket keeps versions, a DELETE that names none frees nothing. */
  private async delete(key: string, transfer: Transfer): Promise<void> {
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

  /** A server that ignores the condition answers just as one that honours it, until a name is taken. */
  private async tryCondition(transfer: Transfer): Promise<boolean> {
    const key = `${this.options.camera}/${CONDITION_FILE}`;
    // A store that has been used has the file already.
    for (let mayBeNew = !this.hadMarker; ; mayBeNew = false) {
      const reply = await this.client.send(
        { method: "PUT", key, headers: IF_FREE, body: OWN_TEXT },
        transfer,
      );
      if (isTaken(reply)) return true;
      if (await refusesCondition(reply)) return false;
      if (!reply.ok) throw await this.client.fault(reply, `PUT ${key}`, "store");
      if (!mayBeNew) return false;
      await sleep(REWRITE_MS);
    }
  }

  private async putIfFree(key: string, content: Content, transfer: Transfer): Promise<boolean> {
    const headers = { ...IF_FREE, ...metadataOf(key, content) };
    const reply = await this.client.send({ method: "PUT", key, headers, body: content }, transfer);
    if (isTaken(reply)) return false;
    if (!reply.ok) throw await this.client.fault(reply, `PUT ${key}`);
    const isStored =
      reply.etagMatches ||
      (await this.stat(key, transfer))?.sha256 === content.sha256 ||
      (await this.compare(key, content, transfer)) === "same";
    if (!isStored) throw notFromStore(this.label, `a receipt for ${key}`);
    return true;
  }

  private async putStaged(key: string, content: Content, transfer: Transfer): Promise<boolean> {
    if (await this.exists(key, transfer)) return false;
    return this.stageThen(key, content, transfer, async (temp) => {
      const reply = await this.copy(temp, key, metadataOf(key, content), transfer);
      return this.hasWritten(reply, "CopyObjectResult", `a copy to ${key}`);
    });
  }

  /** Stages `content`, and lets `write` take the name if it is still free when this writer's turn comes. */
  private stageThen(
    key: string,
    content: Content,
    transfer: Transfer,
    write: (temp: string) => Promise<boolean>,
  ) {
    return this.staging.stage(key, content, transfer, async (temp) => {
      if ((await this.exists(key, transfer)) || !(await write(temp))) return false;
      await this.remove(temp, transfer);
      return true;
    });
  }

  private copy(from: string, key: string, metadata: Record<string, string>, transfer: Transfer) {
    const { bucket, prefix } = this.client.settings;
    const source = encodePath(`/${bucket}/${prefix}${from}`);
    const headers = { ...metadata, "x-amz-copy-source": source, "x-amz-metadata-directive": "REPLACE" };
    return this.client.send({ method: "PUT", key, headers }, transfer);
  }

  /** Servers that honour the condition on a PUT may ignore or refuse it here, so the writers take turns too. */
  private createInParts(key: string, content: Content, transfer: Transfer): Promise<boolean> {
    return this.staging.withTemp(
      PARTS_NOTE,
      async (note) => {
        const upload = await MultipartUpload.begin(this.client, key, metadataOf(key, content), transfer);
        let isWritten = false;
        try {
          const text = contentOf(Buffer.from(new URLSearchParams({ key, id: upload.uploadId }).toString()));
          await this.upload(note, text, transfer);
          await upload.send(content, transfer);
          isWritten = await this.stageThen(key, text, transfer, async () => {
            let reply = await upload.complete(IF_FREE, transfer);
            if (await refusesCondition(reply)) reply = await upload.complete({}, transfer);
            return this.hasWritten(reply, "CompleteMultipartUploadResult", `the end of ${key}`);
          });
          return isWritten;
        } finally {
          // What cannot be removed now is left for a sweep.
          await (isWritten ? this.delete(note, transfer) : this.remove(note, transfer)).catch(() => {});
        }
      },
      "",
    );
  }

  private async notedIn(note: string, transfer: Transfer): Promise<MultipartUpload | undefined> {
    let text = "";
    await this.read(
      note,
      (chunk) => {
        text += chunk;
      },
      transfer,
    );
    const { key, id } = Object.fromEntries(new URLSearchParams(text));
    // Without an ID, the abort would be a DELETE of the photo itself.
    return key && id ? new MultipartUpload(this.client, key, id) : undefined;
  }

  /** False if the name is taken. These writes can fail after their 200 has been sent, so the body decides. */
  private async hasWritten(reply: HttpReply, result: string, what: string): Promise<boolean> {
    if (isTaken(reply)) return false;
    if ((await fieldsOf(reply.body))[result] === undefined) throw await this.client.fault(reply, what);
    return true;
  }
}

/** MinIO once answered 304. */
const isTaken = ({ status }: HttpReply) => status === 412 || status === 304;

const refusesCondition = async ({ status, body }: HttpReply) =>
  status === 501 ||
  /^(NotImplemented|InvalidArgument|InvalidRequest)$/.test((await fieldsOf(body)).Code ?? "");

export async function openS3(to: string, options: StoreOptions): Promise<Store> {
  return new S3Store(new S3Client(s3Settings(to, process.env, await readProfile())), options);
}
