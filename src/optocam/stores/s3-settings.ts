// Where a bucket is and who asks, from the usual AWS variables or else a profile.
import { Failure } from "../../cli/outcome.ts";

export interface S3Settings {
  label: string;
  bucket: string;
  /** Empty, or ending in a slash. */
  prefix: string;
  region: string;
  /** The bucket's own address, ending in a slash. */
  url: URL;
  credentials: { accessKeyId: string; secretAccessKey: string; sessionToken?: string };
}

type Values = Record<string, string | undefined>;

function bucketUrl(bucket: string, region: string, endpoint: string | undefined): URL {
  if (!endpoint) {
    const host = `s3.${region}.amazonaws.com${region.startsWith("cn-") ? ".cn" : ""}`;
    // AWS's certificate covers one label, so a name with dots goes in the path.
    return new URL(/^[a-z0-9-]+$/.test(bucket) ? `https://${bucket}.${host}/` : `https://${host}/${bucket}/`);
  }
  const url = URL.canParse(endpoint) ? new URL(endpoint) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search) {
    throw new Failure("invalid", "AWS_ENDPOINT_URL is not an address that optocam can use.", {
      hint: "Give https://host[:port], with the keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.",
    });
  }
  return new URL(`${url.origin}${url.pathname.replace(/\/+$/, "")}/${bucket}/`);
}

function credentialsOf(env: Values, profile: Values): S3Settings["credentials"] {
  const [accessKeyId, secretAccessKey, sessionToken] = (
    env.AWS_ACCESS_KEY_ID || env.AWS_SECRET_ACCESS_KEY
      ? [env.AWS_ACCESS_KEY_ID, env.AWS_SECRET_ACCESS_KEY, env.AWS_SESSION_TOKEN]
      : [profile.aws_access_key_id, profile.aws_secret_access_key, profile.aws_session_token]
  ).map((value) => value?.trim());
  if (accessKeyId && secretAccessKey && /^[!-~]+$/.test(accessKeyId + (sessionToken ?? ""))) {
    return { accessKeyId, secretAccessKey, ...(sessionToken && { sessionToken }) };
  }
  throw new Failure(
    "invalid",
    `There is no usable pair of S3 keys (profile "${env.AWS_PROFILE || "default"}").`,
    {
      hint: "Set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or put them in ~/.aws/credentials. Roles and single sign-on are not used.",
    },
  );
}

export function s3Settings(to: string, env: Values, profile: Values): S3Settings {
  const [bucket = "", ...parts] = to.slice("s3://".length).split("/");
  const folders = parts.filter(Boolean);
  if (!/^\w[\w.-]*$/.test(bucket) || folders.some((part) => /^\.\.?$/.test(part))) {
    throw new Failure("invalid", "--to is not an S3 address that optocam can use.", {
      hint: "Give s3://bucket/prefix, with the server in AWS_ENDPOINT_URL.",
    });
  }
  const region = (env.AWS_REGION || env.AWS_DEFAULT_REGION || profile.region || "us-east-1").trim();
  if (!/^[\w-]+$/.test(region)) {
    throw new Failure("invalid", `"${region}" is not a region.`, {
      hint: "Set AWS_REGION to one such as eu-west-1.",
    });
  }
  const endpoint =
    env.AWS_ENDPOINT_URL_S3 || env.AWS_ENDPOINT_URL || profile["s3.endpoint_url"] || profile.endpoint_url;
  const url = bucketUrl(bucket, region, endpoint);
  const name = ["s3:/", bucket, ...folders].join("/");
  const label = endpoint ? `${name} at ${url.href.slice(0, -bucket.length - 2)}` : name;
  const prefix = folders.map((part) => `${part}/`).join("");
  return { label, bucket, prefix, region, url, credentials: credentialsOf(env, profile) };
}
