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
import { honoursOnJoin, honoursOnPut, IF_FREE, isTaken, OWN_TEXT, refusesCondition } from "./condition.ts";
import { dateHeader, detailsOf, keptHeaders, metadataOf, versionOf } from "./metadata.ts";
import { MultipartUpload, PART_BYTES } from "./multipart.ts";

/** S3's limit for one PUT, and for one copy. */
const LARGEST_PUT_BYTES = 5 * 1024 ** 3;
/** Parts are paid for but show in no listing, so a note with this ending leads a sweep or a later run to them. */
const PARTS_NOTE = "parts";

export class S3Store extends RemoteStore {
  private readonly bucket: Bucket;
  private joinTest: Promise<boolean> | undefined;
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

  cameras(transfer: Transfer): Promise<string[]> {
    return this.bucket.topFolders(transfer);
  }

  async remove(key: string, transfer: Transfer): Promise<void> {
    if (key.endsWith(`.${PARTS_NOTE}`)) await (await this.notedIn(key, transfer))?.abort(transfer);
    await this.bucket.delete(key, transfer);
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
    this.honoursCondition ??= honoursOnPut(this.client, this.options.camera, !this.hadMarker, transfer).catch(
      (error) => {
        this.honoursCondition = undefined;
        throw error;
      },
    );
    const isHonoured = await this.honoursCondition;
    const { size } = content;
    const isInParts =
      size > LARGEST_PUT_BYTES || (size > PART_BYTES && (!isHonoured || (await this.isJoinSafe(transfer))));
    const put = (to: string, body: Content) =>
      isHonoured ? this.putIfFree(to, body, transfer) : this.putStaged(to, body, transfer);
    return detectRefusedName(
      () => (isInParts ? this.putInParts(key, content, transfer) : put(key, content)),
      () =>
        this.staging.withTemp("test", (temp) =>
          put(temp, isInParts ? OWN_TEXT : content).finally(() => this.remove(temp, transfer)),
        ),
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

  /**
   * A conditional PUT is not staged, so only the server can keep joined parts from replacing it. Where the server
   * does not, and another camera shares this one's name, a photo goes in one PUT and cannot be resumed.
   */
  private isJoinSafe(transfer: Transfer): Promise<boolean> {
    const { camera } = this.options;
    this.joinTest ??= this.bucket
      .count(this.ownKey("optocam-store-"), transfer)
      .then((markers) => markers <= 1 || honoursOnJoin(this.client, camera, transfer))
      .catch((error) => {
        this.joinTest = undefined;
        throw error;
      });
    return this.joinTest;
  }

  /** Servers may ignore or refuse the condition when they join parts, so the note is staged in the photo's place. */
  private async putInParts(key: string, content: Content, transfer: Transfer): Promise<boolean> {
    const { bucket, client } = this;
    const send = async (note: string) => {
      let [upload, exists] = await Promise.all([this.notedIn(note, transfer), bucket.exists(key, transfer)]);
      if (upload && (exists || !(await upload.listParts(transfer)))) {
        await this.remove(note, transfer);
        upload = undefined;
      }
      if (exists) return false;
      const isNew = !upload;
      const current =
        upload ?? (await MultipartUpload.begin(client, key, metadataOf(key, content), transfer));
      const text = contentOf(Buffer.from(current.note));
      if (isNew) await bucket.upload(note, text, transfer, dateHeader(Date.now()));
      await current.send(content, transfer);
      transfer.onSent?.();
      const isWritten = await this.stageThen(key, text, transfer, async () => {
        let reply = await current.complete(IF_FREE, transfer);
        if (await refusesCondition(reply)) reply = await current.complete({}, transfer);
        // Parts that the server will not join are of no use to the next attempt.
        if (reply.status === 400) await this.remove(note, transfer);
        return this.hasWritten(reply, "CompleteMultipartUploadResult", `the end of ${key}`);
      });
      // What cannot be removed now is left for a sweep.
      await (isWritten ? bucket.delete(note, transfer) : this.remove(note, transfer)).catch(() => {});
      return isWritten;
    };
    return this.staging.withPart(key, content, transfer, send, `.${PARTS_NOTE}`);
  }

  private async notedIn(note: string, transfer: Transfer): Promise<MultipartUpload | undefined> {
    const chunks: Buffer[] = [];
    await this.read(note, (chunk) => chunks.push(Buffer.from(chunk)), transfer);
    return MultipartUpload.fromNote(this.client, Buffer.concat(chunks).toString());
  }

  /** False if the name is taken. These writes can fail after their 200 has been sent, so the body decides. */
  private async hasWritten(reply: HttpReply, result: string, what: string): Promise<boolean> {
    if (isTaken(reply)) return false;
    if ((await fieldsOf(reply.body))[result] === undefined) throw await this.client.fault(reply, what);
    return true;
  }
}
