// What `--redis` may say.
import { unescape as percentDecode } from "node:querystring";
import type { SecureContextOptions } from "node:tls";
import { Failure } from "../../../core/failure.ts";
import { settingsOf } from "../../../core/settings.ts";
import { pemFrom } from "../../local/pem.ts";

export interface Host {
  host: string;
  port: number;
}

export interface RedisCredentials {
  username: string;
  password: string;
}

interface Servers {
  /** Holds no password. */
  label: string;
  hosts: [Host, ...Host[]];
  db: number;
  login: RedisCredentials;
  tls: SecureContextOptions | undefined;
}

export type Address =
  | { kind: "socket"; label: string; path: string }
  | (Servers & { kind: "server" | "cluster" })
  | (Servers & { kind: "sentinel"; name: string; sentinelLogin: RedisCredentials });

const FORM = /^redis(s?)(?:\+(sentinel|cluster))?:\/\/(?:(.*)@)?([^/@]+)((?:\/[^/@?#]*)*)$/is;
const HOST = /^(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::(\d{1,5}))?$/i;

function refuse(): never {
  // The address is not shown, since a password in a broken one cannot be found and hidden.
  throw new Failure("invalid", "--redis is not an address that optocam knows.", {
    hint: "Give redis://[user:password@]host[:port][/db], redis+sentinel://host,host/name[/db], redis+cluster://host,host or a socket's path. Write rediss for TLS.",
  });
}

function hostOf(text: string, usualPort: number): Host {
  const [, bracketed, plain, digits] = HOST.exec(text.trim()) ?? refuse();
  const port = Number(digits ?? usualPort);
  return port >= 1 && port <= 65535 ? { host: bracketed ?? plain ?? "", port } : refuse();
}

function tlsFiles(): SecureContextOptions {
  const cert = pemFrom("OPTOCAM_REDIS_CERT");
  return {
    ca: pemFrom("OPTOCAM_REDIS_CA"),
    cert,
    key: cert && pemFrom("OPTOCAM_REDIS_KEY", "OPTOCAM_REDIS_CERT"),
  };
}

export function parseAddress(text: string, env = settingsOf("optocam")): Address {
  if (/^\.{0,2}\//.test(text)) return { kind: "socket", label: text, path: text };
  const [, secure, topology, userinfo = "", list = "", path = ""] = FORM.exec(text.trim()) ?? refuse();
  const kind = (topology?.toLowerCase() ?? "server") as "server" | "sentinel" | "cluster";
  const [first = refuse(), ...others] = list
    .split(",")
    .map((one) => hostOf(one, kind === "sentinel" ? 26379 : 6379));
  const parts = path.split("/").filter(Boolean);
  const name = kind === "sentinel" ? percentDecode(parts.shift() ?? refuse()) : "";
  const db = /^\d*$/.test(parts.join("/")) ? Number(parts[0] ?? 0) : refuse();
  if ((kind === "server" && others.length > 0) || (kind === "cluster" && db > 0)) refuse();
  const [username = "", ...password] = userinfo.split(":").map((part) => percentDecode(part));
  const servers: Servers = {
    label: `redis${secure ? "s" : ""}${topology ? `+${kind}` : ""}://${list}${path}`,
    hosts: [first, ...others],
    db,
    login: { username, password: password.join(":") || env.OPTOCAM_REDIS_PASSWORD || "" },
    tls: secure ? tlsFiles() : undefined,
  };
  if (kind !== "sentinel") return { kind, ...servers };
  const sentinelLogin = {
    username: env.OPTOCAM_SENTINEL_USER ?? "",
    password: env.OPTOCAM_SENTINEL_PASSWORD ?? "",
  };
  return { kind, ...servers, name, sentinelLogin };
}
