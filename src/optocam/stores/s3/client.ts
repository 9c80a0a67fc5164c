// Signed requests to one bucket, and whose fault its errors are.
import { type ParsedUrlQueryInput, stringify } from "node:querystring";
import aws4 from "aws4";
import { pemFrom } from "../../local/pem.ts";
import { HttpClient } from "../http/client.ts";
import { type FaultContext, replyFault } from "../http/faults.ts";
import { encodePath, type HttpReply, type HttpRequest } from "../http/messages.ts";
import { fieldsOf } from "../http/xml.ts";
import type { Body, Content, Transfer } from "../store.ts";
import type { S3Settings } from "./settings.ts";

/** Servers allow 15 minutes; some allow 5. */
const SKEW_MS = 60_000;

const KEYS_HINT = "Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or the profile in ~/.aws/credentials.";
const ENDPOINT_HINT = "Check that AWS_ENDPOINT_URL names an S3 server, and leaves the bucket's name out.";

const KNOWN_ERRORS: [code: RegExp, FaultContext["blame"], hint: string][] = [
  [/^(InvalidAccessKeyId|SignatureDoesNotMatch|Unauthorized)$/, "store", KEYS_HINT],
  [
    /^(SecondLevelDomainForbidden|PathStyleDomainForbidden)$/,
    "store",
    "Set addressing_style = virtual below 's3 =' in ~/.aws/config.",
  ],
  [/Token/, "store", "Renew AWS_SESSION_TOKEN, or use keys that do not expire."],
  [/^RequestTimeTooSkewed$/, "store", "This machine's clock is wrong. Set it, or wait for NTP."],
  [/^NoSuchBucket$/, "store", "Make the bucket, or check its name in --to."],
  [/Quota|StorageFull|cap_exceeded/i, "store", "Free some space in the bucket, or raise its quota."],
  [/^(AuthorizationHeaderMalformed|PermanentRedirect)$/, "store", "Set AWS_REGION to the bucket's region."],
  [/^(RequestTimeout|ConditionalRequestConflict|OperationAborted|NoSuchUpload)$/, "store", "Try again."],
  [/^(BadDigest|XAmzContentSHA256Mismatch|IncompleteBody)$/, "either", "The upload was damaged on its way."],
  [/^EntityTooLarge$/, "photo", "Raise the server's limit on one upload (rgw_max_put_size in Ceph)."],
  [
    /^AccessDenied$/,
    "either",
    "Allow these keys s3:PutObject, GetObject, DeleteObject, AbortMultipartUpload, ListMultipartUploadParts and ListBucket.",
  ],
];

export type HashedBody = Body & Pick<Content, "sha256" | "digest">;

export interface S3Request extends Omit<HttpRequest, "path"> {
  body?: HashedBody | undefined;
  /** Below the store's prefix. Without one, the request is to the bucket. */
  key?: string;
  query?: ParsedUrlQueryInput;
}

export interface S3Reply extends HttpReply {
  /** Its ETag is the MD5 of what was sent, which no login page knows. An encrypting server gives another. */
  etagMatches: boolean;
}

/** Reports progress, so that hashing a long video does not look like a stall. */
export const md5Of = (content: HashedBody, transfer: Transfer) =>
  content.digest("md5", () => transfer.onProgress(0));

export const isEtagOf = (md5: Buffer, { headers }: HttpReply) =>
  headers.etag?.toLowerCase().includes(md5.toString("hex")) ?? false;

export class S3Client {
  readonly http: HttpClient;
  /** The server's clock minus ours. A camera has no battery for its own. */
  private skewMs = 0;

  constructor(readonly settings: S3Settings) {
    this.http = new HttpClient(settings.url, settings.label, pemFrom("OPTOCAM_TO_CA", "AWS_CA_BUNDLE"));
  }

  /** A body goes with two hashes for the server to check. */
  async send({ key, query, ...rest }: S3Request, transfer: Transfer): Promise<S3Reply> {
    const { url, prefix } = this.settings;
    const { body } = rest;
    const path = url.pathname + (key ? encodePath(prefix + key) : "") + (query ? `?${stringify(query)}` : "");
    const md5 = body && (await md5Of(body, transfer));
    const hashes = md5 && {
      "content-md5": md5.toString("base64"),
      "x-amz-content-sha256": body.sha256,
    };
    const request = { ...rest, path, headers: { ...rest.headers, ...hashes } };
    const signedAt = Date.now() + this.skewMs;
    let reply = await this.http.send(this.signed(request, signedAt), transfer);
    const theirs = Date.parse(reply.headers.date ?? "");
    if ([400, 403].includes(reply.status) && Math.abs(theirs - signedAt) > SKEW_MS) {
      this.skewMs = theirs - Date.now();
      reply = await this.http.send(this.signed(request, theirs), transfer);
    }
    return { ...reply, etagMatches: md5 !== undefined && isEtagOf(md5, reply) };
  }

  async fault(reply: HttpReply, what: string, overruling?: FaultContext["blame"]) {
    const { Code = "", Message, Region = reply.headers["x-amz-bucket-region"] } = await fieldsOf(reply.body);
    const [, blame, hint] = KNOWN_ERRORS.find(([pattern]) => pattern.test(Code)) ?? [];
    const isElsewhere = Region && Region !== this.settings.region && reply.status !== 404;
    // With the bucket in the endpoint too, a listing asks for an object of the bucket's name.
    const isWrongEndpoint = !hint && [401, 404, 405].includes(reply.status);
    return replyFault(this.settings.label, reply, {
      what,
      detail: Code || undefined,
      explanation: Message,
      isLasting: hint === KEYS_HINT,
      blame: overruling ?? (isElsewhere ? "store" : blame),
      hint: isElsewhere
        ? `Set AWS_REGION=${String(Region).slice(0, 40)}.`
        : isWrongEndpoint
          ? ENDPOINT_HINT
          : hint,
    });
  }

  private signed(request: HttpRequest, at: number): HttpRequest {
    const { url, region, credentials } = this.settings;
    const date = new Date(at).toISOString().replace(/[:-]|\.\d+/g, "");
    const { method, path, headers } = request;
    const signed = aws4.sign(
      { service: "s3", host: url.host, region, method, path, headers: { ...headers, "x-amz-date": date } },
      credentials,
    ) as Pick<HttpRequest, "path" | "headers">;
    return { ...request, ...signed };
  }
}
