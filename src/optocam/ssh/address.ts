// sftp:// and ssh:// addresses.
import { unescape as percentDecode } from "node:querystring";

export const SSH_PORT = 22;

export interface SshAddress {
  user: string;
  /** A name in lower case, or an IP address without brackets. */
  host: string;
  port: number;
  /** Decoded, with no empty part and no final slash. Empty if the address has no path, or only `/`. */
  path: string;
  /** One that was given in the address itself. */
  password?: string | undefined;
  /** The address in one standard form, without its password. */
  label: string;
}

/** Undefined unless `text` is `scheme://user@host[:port][/path]`. Do not show such a text: it may hold a password. */
export function parseSshAddress(text: string): SshAddress | undefined {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url?.username || /[?#]/.test(text) || url.port === "0") return undefined;
  const host = url.hostname.toLowerCase();
  // The host goes into commands that we suggest, where it must not look like an option.
  if (!/^(\w[\w.-]*|\[[0-9a-f:.]+\])$/.test(host)) return undefined;
  const path = percentDecode(url.pathname).replace(/\/+/g, "/").replace(/\/$/, "");
  const port = Number(url.port || SSH_PORT);
  const user = percentDecode(url.username);
  if (/\p{Cc}/u.test(user + path)) return undefined;
  return {
    user,
    port,
    path,
    host: host.replace(/^\[|\]$/g, ""),
    password: percentDecode(url.password) || undefined,
    label: `${url.protocol}//${url.username}@${host}${port === SSH_PORT ? "" : `:${port}`}${escapePath(path)}`,
  };
}

const escapePath = (path: string) => path.replace(/[%?#]/g, encodeURIComponent);

/** The address to type in place of scp's `[user@]host:path`. Undefined for any other text, which may hold a password. */
export function urlForScpPath(text: string, scheme: string): string | undefined {
  const [, user, host, path = ""] = /^(?:([\w.-]+)@)?(\w[\w.-]*|\[[0-9a-f:.]+\]):([^@]*)$/i.exec(text) ?? [];
  const isUrl = path.startsWith("//") || /^(https?|s3|sftp|ssh)$/i.test(host ?? "");
  if (!host || (!user && (isUrl || !/^[/~]/.test(path)))) return undefined;
  const absolute = path.startsWith("/") ? path : `/~/${path.replace(/^~\/?/, "")}`;
  return `${scheme}://${user ?? "USER"}@${host}${escapePath(absolute)}`;
}
