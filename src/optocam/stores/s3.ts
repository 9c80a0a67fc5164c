import { unescape as percentDecode, stringify } from "node:querystring";
import aws4 from "aws4";
import { lookup } from "mrmime";
import { pemFrom } from "../local/pem.ts";
import { encodePath, HttpClient, type Reply, type Request } from "./http/client.ts";
import { replyFault, type Verdict } from "./http/faults.ts";
import { fieldsOf } from "./http/xml.ts";
import { RemoteStore } from "./remote.ts";
import { readProfile, type S3Settings, s3Settings } from "./s3-settings.ts";
import {
  type Content,
  contentOf,
  Refusal,
  type Store,
  type StoredFile,
  type StoreOptions,
  type Transfer,
} from "./store.ts";

/** S3's limit for one PUT. */
const LARGEST_BYTES = 5 * 1024 ** 3;
/** Servers allow 15 minutes; some allow 5. */
const SKEW_MS = 60_000;
const IF_FREE = { "if-none-match": "*" };
/** Stays in each camera's folder, so that one request shows whether the server honours `IF_FREE`. */
const CONDITION_FILE = ".optocam-condition";
const CONDITION_TEXT = contentOf(Buffer.from('{"format":1}\n'));

const KEYS_HINT = "Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or the profile in ~/.aws/credentials.";

const VERDICTS: [code: RegExp, Verdict["blame"], hint: string][] = [
  [/^(InvalidAccessKeyId|SignatureDoesNotMatch)$/, "store", KEYS_HINT],
  [/Token/, "store", "Renew AWS_SESSION_TOKEN, or use keys that do not expire."],
  [/^RequestTimeTooSkewed$/, "store", "This machine's clock is wrong. Set it, or wait for NTP."],
  [/^NoSuchBucket$/, "store", "Make the bucket, or check its name in --to."],
  [/Quota|StorageFull|cap_exceeded/i, "store", "Free some space in the bucket, or raise its quota."],
  [/^(AuthorizationHeaderMalformed|PermanentRedirect)$/, "store", "Set AWS_REGION to the bucket's region."],
  [/^(RequestTimeout|ConditionalRequestConflict|OperationAborted)$/, "store", "Try again."],
  [/^(BadDigest|XAmzContentSHA256Mismatch|IncompleteBody)$/, "either", "The upload was damaged on its way."],
  [/^EntityTooLarge$/, "photo", "Raise the server's limit on one upload (rgw_max_put_size in Ceph)."],
  [/^AccessDenied$/, "either", "Allow these keys s3:PutObject, GetObject, DeleteObject and ListBucket."],
];

class S3Store extends RemoteStore {
  protected readonly turnMs = 3000;
  /** The server's clock less ours. A camera has no battery for its own. */
  private skewMs = 0;
  private honoursCondition: Promise<boolean> | undefined;

  constructor(
    private readonly settings: S3Settings,
    options: StoreOptions,
  ) {
    const { url, label } = settings;
    super(label, new HttpClient(url, label, pemFrom("OPTOCAM_TO_CA", "AWS_CA_BUNDLE")), options);
  }

  protected async create(key: string, content: Content, transfer: Transfer): Promise<boolean> {
    if (content.size > LARGEST_BYTES) {
      throw new Refusal("too-large", `${key} is larger than the 5 GiB that S3 takes in one upload.`, {
        hint: "Send such files to a directory or to WebDAV.",
      });
    }
    this.honoursCondition ??= this.tryCondition(transfer).catch((error) => {
      this.honoursCondition = undefined;
      throw error;
    });
    if (!(await this.honoursCondition)) {
      if (await this.exists(key, transfer)) return false;
      return this.staged(key, content, transfer, (temp) => this.copy(temp, key, transfer));
    }
    const reply = await this.write(key, content, { ...IF_FREE, ...typeOf(key) }, transfer);
    if (reply.ok || isTaken(reply)) return reply.ok;
    throw await this.fault(reply, `PUT ${key}`);
  }

  protected async upload(key: string, content: Content, transfer: Transfer): Promise<void> {
    const reply = await this.write(key, content, {}, transfer);
    if (!reply.ok) throw await this.fault(reply, `an upload of ${content.size} bytes`);
  }

  protected async remove(key: string, transfer: Transfer): Promise<void> {
    const reply = await this.send({ method: "DELETE", path: this.pathOf(key) }, transfer);
    if (!reply.ok && reply.status !== 404) throw await this.fault(reply, `DELETE ${key}`);
  }

  protected async get(key: string, sink: Request["sink"], transfer: Transfer): Promise<boolean> {
    const reply = await this.send({ method: "GET", path: this.pathOf(key), sink }, transfer);
    if (reply.ok || (await fieldsOf(reply.body)).Code === "NoSuchKey") return reply.ok;
    throw await this.fault(reply, `GET ${key}`);
  }

  protected async walk(folder: string, take: (file: StoredFile) => unknown, transfer: Transfer) {
    const prefix = `${this.settings.prefix}${folder}/`;
    let token: string | undefined;
    do {
      const query = {
        "list-type": 2,
        "encoding-type": "url",
        prefix,
        ...(token && { "continuation-token": token }),
      };
      const path = `${this.settings.url.pathname}?${stringify(query)}`;
      // Whether the server encoded the keys may be said only after them.
      const page: { Key?: string | undefined; Size?: string | undefined }[] = [];
      const { reply, rest } = await this.readXml(
        "Contents",
        (fields) => page.push(fields),
        (sink) => this.send({ method: "GET", path, sink }, transfer),
      );
      if (!reply.ok) throw await this.fault(reply, `a listing of ${folder}`, "store");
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

  /** A server that ignores the condition answers just as one that honours it, until a name is taken. */
  private async tryCondition(transfer: Transfer): Promise<boolean> {
    const key = `${this.options.camera}/${CONDITION_FILE}`;
    for (let tries = 0; tries < 2; tries++) {
      const reply = await this.write(key, CONDITION_TEXT, IF_FREE, transfer);
      if (isTaken(reply)) return true;
      if (reply.ok) continue;
      const { Code = "" } = await fieldsOf(reply.body);
      if (reply.status === 501 || /^(NotImplemented|InvalidArgument|InvalidRequest)$/.test(Code))
        return false;
      throw await this.fault(reply, `PUT ${key}`, "store");
    }
    return false;
  }

  private async copy(temp: string, key: string, transfer: Transfer): Promise<boolean> {
    if (await this.exists(key, transfer)) return false;
    const { bucket, prefix } = this.settings;
    const source = encodePath(`/${bucket}/${prefix}${temp}`);
    const headers = { "x-amz-copy-source": source, "x-amz-metadata-directive": "REPLACE", ...typeOf(key) };
    const reply = await this.send({ method: "PUT", path: this.pathOf(key), headers }, transfer);
    // A copy can fail after its 200 has been sent.
    if ((await fieldsOf(reply.body)).CopyObjectResult === undefined)
      throw await this.fault(reply, `a copy to ${key}`);
    await this.remove(temp, transfer);
    return true;
  }

  private async write(key: string, body: Content, more: Record<string, string>, transfer: Transfer) {
    const md5 = (await body.digest("md5")).toString("base64");
    const headers = { ...more, "content-md5": md5, "x-amz-content-sha256": body.sha256 };
    return this.send({ method: "PUT", path: this.pathOf(key), headers, body }, transfer);
  }

  private pathOf(key: string): string {
    return this.settings.url.pathname + encodePath(this.settings.prefix + key);
  }

  private async send(request: Request, transfer: Transfer, mayCorrect = true): Promise<Reply> {
    const { url, region, credentials } = this.settings;
    const now = Date.now() + this.skewMs;
    const date = new Date(now).toISOString().replace(/[:-]|\.\d+/g, "");
    const { method, path, headers } = request;
    const signed = aws4.sign(
      { service: "s3", host: url.host, region, method, path, headers: { ...headers, "x-amz-date": date } },
      credentials,
    ) as Pick<Request, "path" | "headers">;
    const reply = await this.http.send({ ...request, ...signed }, transfer);
    const theirs = Date.parse(reply.headers.date ?? "");
    if (!mayCorrect || ![400, 403].includes(reply.status) || !(Math.abs(theirs - now) > SKEW_MS))
      return reply;
    this.skewMs = theirs - Date.now();
    return this.send(request, transfer, false);
  }

  private async fault(reply: Reply, what: string, overruling?: Verdict["blame"]) {
    const { Code = "", Region = reply.headers["x-amz-bucket-region"] } = await fieldsOf(reply.body);
    const [, blame, hint] = VERDICTS.find(([pattern]) => pattern.test(Code)) ?? [];
    const isElsewhere = Region && Region !== this.settings.region && reply.status !== 404;
    return replyFault(this.label, reply, {
      what,
      detail: Code || undefined,
      blame: overruling ?? (isElsewhere ? "store" : blame),
      hint: isElsewhere ? `Set AWS_REGION=${String(Region).slice(0, 40)}.` : hint,
    });
  }
}

/** MinIO once answered 304. */
const isTaken = ({ status }: Reply) => status === 412 || status === 304;

const typeOf = (key: string) => ({ "content-type": lookup(key) ?? "application/octet-stream" });

export async function openS3(to: string, options: StoreOptions): Promise<Store> {
  return new S3Store(s3Settings(to, process.env, await readProfile()), options);
}
