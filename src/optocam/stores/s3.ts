import { unescape as percentDecode } from "node:querystring";
import { lookup } from "mrmime";
import { encodePath, type Reply, type Request } from "./http/client.ts";
import { fieldsOf } from "./http/xml.ts";
import { RemoteStore } from "./remote.ts";
import { S3Client } from "./s3-client.ts";
import { MultipartUpload } from "./s3-multipart.ts";
import { readProfile } from "./s3-profile.ts";
import { s3Settings } from "./s3-settings.ts";
import {
  type Content,
  contentOf,
  isSameDate,
  type Store,
  type StoredDetails,
  type StoredFile,
  type StoreOptions,
  type Transfer,
} from "./store.ts";

/** S3's limit for one PUT, and for one copy. */
const LARGEST_PUT_BYTES = 5 * 1024 ** 3;
const IF_FREE = { "if-none-match": "*" };
/** Stays in each camera's folder, so that one request shows whether the server honours `IF_FREE`. */
const CONDITION_FILE = ".optocam-condition";
const CONDITION_TEXT = contentOf(Buffer.from('{"format":1}\n'));
/** Parts are paid for but show in no listing, so a temporary file with this ending leads a sweep to them. */
const PARTS_NOTE = "parts";

class S3Store extends RemoteStore {
  protected readonly turnMs = 3000;
  private honoursCondition: Promise<boolean> | undefined;

  constructor(
    private readonly client: S3Client,
    options: StoreOptions,
  ) {
    super(client.settings.label, client.http, options);
  }

  async stat(key: string, transfer: Transfer): Promise<StoredDetails | undefined> {
    const reply = await this.client.send({ method: "HEAD", key }, transfer);
    if (reply.status === 404) return undefined;
    if (!reply.ok) throw await this.client.fault(reply, `HEAD ${key}`);
    const { headers } = reply;
    const mtimeMs = Number(headers["x-amz-meta-mtime"]) * 1000 || undefined;
    return { size: Number(headers["content-length"]), mtimeMs };
  }

  async setDate(key: string, mtimeMs: number, transfer: Transfer): Promise<boolean> {
    return isSameDate((await this.stat(key, transfer))?.mtimeMs, mtimeMs);
  }

  protected async create(key: string, content: Content, transfer: Transfer): Promise<boolean> {
    this.honoursCondition ??= this.tryCondition(transfer).catch((error) => {
      this.honoursCondition = undefined;
      throw error;
    });
    const isLarge = content.size > LARGEST_PUT_BYTES;
    if ((await this.honoursCondition) && !isLarge) {
      const headers = { ...IF_FREE, ...typeOf(key) };
      const reply = await this.client.send({ method: "PUT", key, headers, body: content }, transfer);
      if (reply.ok || isTaken(reply)) return reply.ok;
      throw await this.client.fault(reply, `PUT ${key}`);
    }
    if (await this.exists(key, transfer)) return false;
    if (isLarge) return this.createInParts(key, content, transfer);
    return this.inTurn(key, content, transfer, (temp) => this.copy(temp, key, transfer));
  }

  protected async upload(key: string, body: Content, transfer: Transfer): Promise<void> {
    const reply = await this.client.send({ method: "PUT", key, body }, transfer);
    if (!reply.ok) throw await this.client.fault(reply, `an upload of ${body.size} bytes`);
  }

  protected async remove(key: string, transfer: Transfer): Promise<void> {
    if (key.endsWith(`.${PARTS_NOTE}`)) await (await this.notedIn(key, transfer))?.abort(transfer);
    await this.delete(key, transfer);
  }

  protected async get(key: string, sink: Request["sink"], transfer: Transfer): Promise<boolean> {
    const reply = await this.client.send({ method: "GET", key, sink }, transfer);
    if (reply.ok || (await fieldsOf(reply.body)).Code === "NoSuchKey") return reply.ok;
    throw await this.client.fault(reply, `GET ${key}`);
  }

  protected async walk(folder: string, take: (file: StoredFile) => unknown, transfer: Transfer) {
    const prefix = `${this.client.settings.prefix}${folder}/`;
    let token: string | undefined;
    do {
      const query = {
        "list-type": 2,
        "encoding-type": "url",
        prefix,
        ...(token && { "continuation-token": token }),
      };
      // Whether the server encoded the keys may be said only after them.
      const page: { Key?: string | undefined; Size?: string | undefined }[] = [];
      const { reply, rest } = await this.readXml(
        "Contents",
        (fields) => page.push(fields),
        (sink) => this.client.send({ method: "GET", query, sink }, transfer),
      );
      if (!reply.ok) throw await this.client.fault(reply, `a listing of ${folder}`, "store");
      const next = rest.IsTruncated === "true" ? rest.NextContinuationToken || token : undefined;
      if (rest.ListBucketResult === undefined || (rest.IsTruncated === "true" && next === token)) {
        throw this.notAListing();
      }
      for (const { Key = "", Size } of page) {
        const name = rest.EncodingType === "url" ? percentDecode(Key.replaceAll("+", " ")) : Key;
        const below = name.slice(prefix.length);
        if (!/(^|\/)(\.|\/|$)/.test(below)) await take({ key: `${folder}/${below}`, size: Number(Size) });
      }
      token = next;
    } while (token);
  }

  private async delete(key: string, transfer: Transfer): Promise<void> {
    const reply = await this.client.send({ method: "DELETE", key }, transfer);
    if (!reply.ok && reply.status !== 404) throw await this.client.fault(reply, `DELETE ${key}`);
  }

  /** A server that ignores the condition answers just as one that honours it, until a name is taken. */
  private async tryCondition(transfer: Transfer): Promise<boolean> {
    const key = `${this.options.camera}/${CONDITION_FILE}`;
    for (let tries = 0; tries < 2; tries++) {
      const reply = await this.client.send(
        { method: "PUT", key, headers: IF_FREE, body: CONDITION_TEXT },
        transfer,
      );
      if (isTaken(reply)) return true;
      if (await refusesCondition(reply)) return false;
      if (!reply.ok) throw await this.client.fault(reply, `PUT ${key}`, "store");
    }
    return false;
  }

  /** Stages `content`, and lets `write` take the name if it is still free when this writer's turn comes. */
  private inTurn(
    key: string,
    content: Content,
    transfer: Transfer,
    write: (temp: string) => Promise<boolean>,
  ) {
    return this.staged(key, content, transfer, async (temp) => {
      if ((await this.exists(key, transfer)) || !(await write(temp))) return false;
      await this.remove(temp, transfer);
      return true;
    });
  }

  private async copy(temp: string, key: string, transfer: Transfer): Promise<boolean> {
    const { bucket, prefix } = this.client.settings;
    const source = encodePath(`/${bucket}/${prefix}${temp}`);
    const headers = { "x-amz-copy-source": source, "x-amz-metadata-directive": "REPLACE", ...typeOf(key) };
    const reply = await this.client.send({ method: "PUT", key, headers }, transfer);
    return this.hasWritten(reply, "CopyObjectResult", `a copy to ${key}`);
  }

  /** Servers that honour the condition on a PUT may ignore or refuse it here, so the writers take turns too. */
  private createInParts(key: string, content: Content, transfer: Transfer): Promise<boolean> {
    return this.withTemp(PARTS_NOTE, async (note) => {
      const upload = await MultipartUpload.begin(this.client, key, typeOf(key), transfer);
      let isWritten = false;
      try {
        const text = contentOf(Buffer.from(new URLSearchParams({ key, id: upload.uploadId }).toString()));
        await this.upload(note, text, transfer);
        await upload.send(content, transfer);
        isWritten = await this.inTurn(key, text, transfer, async () => {
          let reply = await upload.complete(IF_FREE, transfer);
          if (await refusesCondition(reply)) reply = await upload.complete({}, transfer);
          return this.hasWritten(reply, "CompleteMultipartUploadResult", `the end of ${key}`);
        });
        return isWritten;
      } finally {
        // What cannot be removed now is left for a sweep.
        await (isWritten ? this.delete(note, transfer) : this.remove(note, transfer)).catch(() => {});
      }
    });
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
  private async hasWritten(reply: Reply, result: string, what: string): Promise<boolean> {
    if (isTaken(reply)) return false;
    if ((await fieldsOf(reply.body))[result] === undefined) throw await this.client.fault(reply, what);
    return true;
  }
}

/** MinIO once answered 304. */
const isTaken = ({ status }: Reply) => status === 412 || status === 304;

const refusesCondition = async ({ status, body }: Reply) =>
  status === 501 ||
  /^(NotImplemented|InvalidArgument|InvalidRequest)$/.test((await fieldsOf(body)).Code ?? "");

const typeOf = (key: string) => ({ "content-type": lookup(key) ?? "application/octet-stream" });

export async function openS3(to: string, options: StoreOptions): Promise<Store> {
  return new S3Store(new S3Client(s3Settings(to, process.env, await readProfile())), options);
}
