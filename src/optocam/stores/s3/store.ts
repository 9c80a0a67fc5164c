import { setTimeout as sleep } from "node:timers/promises";
import { download, readsFirstByte } from "../http/downloads.ts";
import { notFromStore } from "../http/faults.ts";
import type { HttpReply } from "../http/messages.ts";
import { fieldsOf } from "../http/xml.ts";
import { detectRefusedName } from "../remote/faults.ts";
import { type Receiver, RemoteStore } from "../remote/store.ts";
import {
  Archived,
  type Content,
  contentOf,
  isSameDate,
  type StoredDetails,
  type StoredFile,
  type StoreOptions,
  type StoreWarning,
  type Transfer,
} from "../store.ts";
import { Bucket } from "./bucket.ts";
import { isEtagOf, md5Of, type S3Client } from "./client.ts";
import { dateHeader, detailsOf, keptHeaders, metadataOf, versionOf } from "./metadata.ts";
import { MultipartUpload } from "./multipart.ts";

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

export class S3Store extends RemoteStore {
  private readonly bucket: Bucket;
  private honoursCondition: Promise<boolean> | undefined;

  constructor(
    private readonly client: S3Client,
    options: StoreOptions,
  ) {
    super(client.settings.label, options);
    this.bucket = new Bucket(client);
  }

  async stat(key: string, transfer: Transfer): Promise<StoredDetails | undefined> {
    const head = await this.bucket.head(key, transfer);
    return head && detailsOf(head);
  }

  opens(key: string, transfer: Transfer): Promise<boolean> {
    return readsFirstByte(this.bucket, key, transfer);
  }

  close(): void {
    this.client.http.close();
  }

  /** By a copy onto itself. Where the bucket keeps versions, that would store and bill the photo twice. */
  async setDate(key: string, mtimeMs: number, transfer: Transfer, content?: Content): Promise<boolean> {
    const head = await this.bucket.head(key, transfer);
    if (!head || versionOf(head) || detailsOf(head).size > LARGEST_PUT_BYTES) return false;
    const metadata = {
      ...(content && metadataOf(key, content)),
      ...keptHeaders(head),
      ...dateHeader(mtimeMs),
    };
    const reply = await this.bucket.copy(key, key, metadata, transfer);
    if (reply.status >= 500 && reply.status !== 501) throw await this.client.fault(reply, `a copy to ${key}`);
    return reply.ok && isSameDate((await this.stat(key, transfer))?.mtimeMs, mtimeMs);
  }

  protected async warnings(): Promise<StoreWarning[]> {
    const message =
      "The bucket keeps versions, and these keys may not delete one, so temporary files stay on the bill.";
    return this.bucket.keepsDeleted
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
      return !(await this.bucket.exists(key, transfer)) && this.createInParts(key, content, transfer);
    const write = (to: string) =>
      isHonoured ? this.putIfFree(to, content, transfer) : this.putStaged(to, content, transfer);
    return detectRefusedName(
      () => write(key),
      () => this.staging.withTemp("test", (temp) => write(temp).finally(() => this.remove(temp, transfer))),
    );
  }

  protected upload(key: string, content: Content, transfer: Transfer): Promise<void> {
    return this.bucket.upload(key, content, transfer);
  }

  protected download(key: string, receiver: Receiver, transfer: Transfer): Promise<boolean> {
    return download(this.bucket, key, receiver, transfer);
  }

  protected walk(folder: string, take: (file: StoredFile) => unknown, transfer: Transfer): Promise<void> {
    return this.bucket.walk(folder, take, transfer);
  }

  protected async remove(key: string, transfer: Transfer): Promise<void> {
    if (key.endsWith(`.${PARTS_NOTE}`)) await (await this.notedIn(key, transfer))?.abort(transfer);
    await this.bucket.delete(key, transfer);
  }

  /** An archived object is known by the hashes that were taken when it was stored. */
  protected override compare(key: string, content: Content, transfer: Transfer) {
    return super.compare(key, content, transfer).catch(async (error) => {
      if (!(error instanceof Archived)) throw error;
      const head = await this.bucket.head(key, transfer);
      if (!head) return undefined;
      const { sha256 } = detailsOf(head);
      const isSame = sha256 ? sha256 === content.sha256 : isEtagOf(await md5Of(content, transfer), head);
      return isSame ? "same" : "different";
    });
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
    if (await this.bucket.exists(key, transfer)) return false;
    return this.stageThen(key, content, transfer, async (temp) => {
      const reply = await this.bucket.copy(temp, key, metadataOf(key, content), transfer);
      return this.hasWritten(reply, "CopyObjectResult", `a copy to ${key}`);
    });
  }

  /** Stages `content`, and lets `write` take the name if it is free and no other writer is about to take it. */
  private stageThen(
    key: string,
    content: Content,
    transfer: Transfer,
    write: (temp: string) => Promise<boolean>,
  ) {
    return this.staging.stage(key, content, transfer, async (temp) => {
      if ((await this.bucket.exists(key, transfer)) || !(await write(temp))) return false;
      await this.remove(temp, transfer);
      return true;
    });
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
          await (isWritten ? this.bucket.delete(note, transfer) : this.remove(note, transfer)).catch(
            () => {},
          );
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
