// Where a bucket is and who asks, from the usual AWS variables or else a profile.
import { Failure } from "../../../core/failure.ts";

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

function serverUrl(endpoint: string): URL {
  const url = URL.canParse(endpoint) ? new URL(endpoint) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password && !url.search) return url;
  throw new Failure("invalid", "AWS_ENDPOINT_URL is not an address that optocam can use.", {
    hint: "Give https://host[:port], with the keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.",
  });
}

/** Whether the bucket's name goes before the host's, or else into the path. */
function isInHost(bucket: string, style: string, server: URL, isAws: boolean): boolean {
  if (!["auto", "path", "virtual"].includes(style)) {
    throw new Failure("invalid", `"${style}" is not an addressing_style.`, {
      hint: "Set it to auto, path or virtual in ~/.aws/config.",
    });
  }
  // AWS's certificate covers one label, so a name with dots goes in the path.
  if (style === "auto") return isAws && /^[a-z0-9-]+$/.test(bucket);
  return style === "virtual" && /^[a-z0-9.-]+$/.test(bucket) && !/^(\[|[\d.]+$)/.test(server.hostname);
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
  const server = serverUrl(
    endpoint || `https://s3.${region}.amazonaws.com${region.startsWith("cn-") ? ".cn" : ""}`,
  );
  const path = server.pathname.replace(/\/+$/, "");
  const style = profile["s3.addressing_style"] || profile.addressing_style || "auto";
  const url = new URL(
    isInHost(bucket, style, server, !endpoint)
      ? `${server.protocol}//${bucket}.${server.host}${path}/`
      : `${server.origin}${path}/${bucket}/`,
  );
  const name = ["s3:/", bucket, ...folders].join("/");
  const label = endpoint ? `${name} at ${server.origin}${path}` : name;
  const prefix = folders.map((part) => `${part}/`).join("");
  return { label, bucket, prefix, region, url, credentials: credentialsOf(env, profile) };
}
