import { unescape as percentDecode } from "node:querystring";
import { Failure } from "../../../core/failure.ts";
import { settingsOf } from "../../../core/settings.ts";
import { LoginGuard } from "../http/login.ts";
import type { Store, StoreOptions } from "../store.ts";
import { WebDavClient } from "./client.ts";
import { ChunkedUploads } from "./parts.ts";
import { WebDavStore } from "./store.ts";

export function open(to: string, options: StoreOptions): Store {
  const url = URL.canParse(to) ? new URL(to) : undefined;
  // A slash in a password can make the user look like a host, and the rest like a path.
  if (!url || url.search || url.hash || (!url.username && url.pathname.includes("@"))) {
    // The address is not shown, since a password in a broken one cannot be found and hidden.
    throw new Failure("invalid", "--to is not a WebDAV address that optocam can use.", {
      hint: "Give https://user@host/path with no ? or #, and the password in OPTOCAM_TO_PASSWORD.",
    });
  }
  const password = percentDecode(url.password) || settingsOf("optocam").OPTOCAM_TO_PASSWORD || "";
  if (password && !url.username) {
    throw new Failure("invalid", "There is a password for the store, but no user.", {
      hint: "Give --to https://user@host/path, or unset OPTOCAM_TO_PASSWORD.",
    });
  }
  const basic = Buffer.from(`${percentDecode(url.username)}:${password}`).toString("base64");
  // As in a browser, a % that begins no escape stands for itself.
  const path = url.pathname.replace(/\/+$/, "").replace(/%(?![0-9a-f]{2})/gi, "%25");
  const label = `${url.protocol}//${url.username && `${url.username}@`}${url.host}${path}`;
  const login: Record<string, string> = url.username ? { authorization: `Basic ${basic}` } : {};
  const root = new URL(`${url.origin}${path}/`);
  const guard = new LoginGuard(label, login);
  const client = new WebDavClient(label, root, guard, options.camera);
  const [, before, user] = /^(.*\/remote\.php\/dav)\/files\/([^/]+)/.exec(path) ?? [];
  const uploads =
    user && new WebDavClient(label, new URL(`${url.origin}${before}/uploads/${user}/`), guard, "");
  return new WebDavStore(client, uploads ? new ChunkedUploads(client, uploads) : undefined, options);
}
