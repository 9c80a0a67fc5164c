import { posix } from "node:path";
import { unescape as percentDecode } from "node:querystring";
import { setTimeout as sleep } from "node:timers/promises";
import { Failure } from "../../cli/outcome.ts";
import { pemFrom } from "../local/pem.ts";
import { encodePath, HttpClient, type Reply, type Request } from "./http/client.ts";
import { replyFault, type Verdict } from "./http/faults.ts";
import type { Fields } from "./http/xml.ts";
import { RemoteStore } from "./remote.ts";
import {
  type Content,
  contentOf,
  isSameDate,
  type Store,
  type StoredDetails,
  type StoredFile,
  StoreFault,
  type StoreOptions,
  type Transfer,
} from "./store.ts";

const PROPERTIES = contentOf(
  Buffer.from(
    '<?xml version="1.0" encoding="utf-8"?><propfind xmlns="DAV:"><prop><resourcetype/><getcontentlength/><getlastmodified/></prop></propfind>',
  ),
);
const properties = (depth: 0 | 1) => ({
  headers: { depth: String(depth), "content-type": "application/xml" },
  body: PROPERTIES,
});
/** rclone answers 423 for the moment in which another request uses the same name. */
const LOCKED_TRIES = 20;
const LOCKED_MS = 50;
/** Folders that link to themselves would otherwise be listed for ever. */
const DEEPEST_FOLDER = 64;

const METHODS_HINT =
  "Check that the address is a WebDAV folder that this user may write, and has space. nginx needs 'dav_methods PUT DELETE MKCOL MOVE' and 'dav_ext_methods PROPFIND'.";

const S3_HINT = "If this is an S3 server, give --to s3://bucket/prefix, with the server in AWS_ENDPOINT_URL.";

function loginHint({ headers }: Reply): string {
  const offered = headers["www-authenticate"];
  return offered && !/\bbasic\b/i.test(offered)
    ? `optocam logs in with Basic authentication, and the server offers only ${offered.split(" ")[0]}. Allow Basic over HTTPS.`
    : "Check the user in --to (https://user@host/path) and the password in OPTOCAM_TO_PASSWORD.";
}

/** Two of three servers ignore `If-None-Match` and one keeps cut-off uploads, so every photo is staged. */
class WebDavStore extends RemoteStore {
  protected readonly turnMs = 1000;
  private readonly folders = new Map<string, Promise<void>>();
  /** Goes before the path in `Destination`. A server behind a TLS proxy may not know its own scheme. */
  private destinationOrigin: string;

  constructor(
    label: string,
    private readonly root: URL,
    private readonly login: Record<string, string>,
    options: StoreOptions,
  ) {
    super(label, new HttpClient(root, label, pemFrom("OPTOCAM_TO_CA")), options);
    this.destinationOrigin = root.origin;
  }

  async stat(key: string, transfer: Transfer): Promise<StoredDetails | undefined> {
    const found: Fields[] = [];
    const { reply } = await this.readXml(
      "response",
      (fields) => found.push(fields),
      (sink) => this.send("PROPFIND", key, transfer, { ...properties(0), sink }),
    );
    if (reply.status === 404) return undefined;
    if (!reply.ok) throw this.fault(reply, "PROPFIND", key);
    if (!found[0]) throw this.notAListing();
    const { collection, getcontentlength, getlastmodified = "" } = found[0];
    if (collection !== undefined) return undefined;
    return { size: Number(getcontentlength), mtimeMs: Date.parse(getlastmodified) || undefined };
  }

  async setDate(key: string, mtimeMs: number, transfer: Transfer): Promise<boolean> {
    const update = `<set><prop><lastmodified>${Math.floor(mtimeMs / 1000)}</lastmodified></prop></set>`;
    const body = contentOf(Buffer.from(`<propertyupdate xmlns="DAV:">${update}</propertyupdate>`));
    await this.send("PROPPATCH", key, transfer, { headers: { "content-type": "application/xml" }, body });
    return isSameDate((await this.stat(key, transfer))?.mtimeMs, mtimeMs);
  }

  protected create(key: string, content: Content, transfer: Transfer): Promise<boolean> {
    return this.staged(key, content, transfer, async (temp) => {
      const moving = this.inFolder(key, transfer, () => this.move(temp, key, transfer));
      const reply = await moving.catch(async (error) => {
        // The reply may be all that was lost.
        if (error instanceof StoreFault && (await this.compare(key, content, transfer)) === "same") return;
        throw error;
      });
      if (!reply || reply.status === 201 || reply.status === 204) return true;
      if (reply.status === 412) return false;
      // A MOVE that went twice finds its source gone, and nginx answers 409 where a folder has the name.
      if ([403, 404, 405, 409].includes(reply.status) && (await this.isTaken(key, transfer))) return false;
      throw this.fault(reply, "MOVE", key);
    });
  }

  protected async upload(key: string, body: Content, transfer: Transfer): Promise<void> {
    const reply = await this.inFolder(key, transfer, () => this.send("PUT", key, transfer, { body }));
    if (!reply.ok) throw this.fault(reply, "PUT", key, `an upload of ${body.size} bytes`);
  }

  protected async remove(key: string, transfer: Transfer): Promise<void> {
    const reply = await this.send("DELETE", key, transfer);
    if (!reply.ok && ![404, 423].includes(reply.status)) throw this.fault(reply, "DELETE", key);
  }

  protected async get(key: string, sink: Request["sink"], transfer: Transfer): Promise<boolean> {
    const headers = { "accept-encoding": "identity", "cache-control": "no-cache" };
    const reply = await this.send("GET", key, transfer, { headers, sink });
    const isFolder = reply.status === 405 || reply.headers.location?.endsWith("/");
    const isSameName = percentDecode(reply.headers.location ?? `${key}/`).endsWith(`${key}/`);
    if (reply.ok || reply.status === 404 || (isFolder && isSameName)) return reply.ok;
    throw this.fault(reply, "GET", key);
  }

  protected async walk(folder: string, take: (file: StoredFile) => unknown, transfer: Transfer) {
    const own = percentDecode(this.pathOf(folder));
    const subfolders: string[] = [];
    const { reply, rest } = await this.readXml(
      "response",
      ({ href = "", collection, getcontentlength }) => {
        const path = percentDecode(href.trim().replace(/^https?:\/\/[^/]*/i, "")).replace(/\/+$/, "");
        const name = posix.basename(path);
        const key = `${folder}/${name}`;
        // A proxy may have changed how the paths begin.
        const isSelf = path === own || (posix.dirname(path) !== own && path.endsWith(`/${folder}`));
        if (isSelf || !name || name.startsWith(".")) return;
        return collection === undefined
          ? take({ key, size: Number(getcontentlength) })
          : subfolders.push(key);
      },
      (sink) => this.send("PROPFIND", `${folder}/`, transfer, { ...properties(1), sink }),
    );
    if (reply.status === 404) return;
    if (!reply.ok) throw this.fault(reply, "PROPFIND", folder);
    if (rest.multistatus === undefined || folder.split("/").length > DEEPEST_FOLDER) throw this.notAListing();
    for (const subfolder of subfolders) await this.walk(subfolder, take, transfer);
  }

  /** By a file or by a folder. */
  private async isTaken(key: string, transfer: Transfer): Promise<boolean> {
    return (await this.send("PROPFIND", key, transfer, properties(0))).status === 207;
  }

  private pathOf(key: string): string {
    return posix.join(this.root.pathname, encodePath(key));
  }

  private async send(method: string, key: string, transfer: Transfer, more: Partial<Request> = {}) {
    const request = { ...more, method, path: this.pathOf(key), headers: { ...this.login, ...more.headers } };
    for (let tries = 1; ; tries++) {
      const reply = await this.http.send(request, transfer);
      if (reply.status !== 423 || tries === LOCKED_TRIES || method === "PUT") return reply;
      await sleep(LOCKED_MS);
    }
  }

  private async move(temp: string, key: string, transfer: Transfer): Promise<Reply> {
    const attempt = (origin: string) =>
      this.send("MOVE", temp, transfer, {
        headers: { destination: origin + this.pathOf(key), overwrite: "F" },
      });
    const origin = this.destinationOrigin;
    const reply = await attempt(origin);
    if (![400, 502].includes(reply.status) || !origin.startsWith("https:")) return reply;
    const plain = origin.replace("https:", "http:");
    const second = await attempt(plain);
    if (second.ok) this.destinationOrigin = plain;
    return second.ok || second.status === 412 ? second : reply;
  }

  /** Runs `step` once the folder of `key` exists. Servers report a folder that has since gone in four ways. */
  private async inFolder(key: string, transfer: Transfer, step: () => Promise<Reply>): Promise<Reply> {
    const folder = posix.dirname(key);
    await this.makeFolder(folder, transfer);
    const reply = await step();
    if (![403, 404, 409, 500].includes(reply.status)) return reply;
    this.folders.clear();
    // A 500 has many causes, so the worker decides when to try again.
    if (reply.status === 500) return reply;
    await this.makeFolder(folder, transfer);
    return step();
  }

  private makeFolder(folder: string, transfer: Transfer): Promise<void> {
    const make = async () => {
      const parent = posix.join(folder, "..");
      // Below the store's own folder the parent is often new too; above it, rarely.
      if (folder.startsWith(`${this.options.camera}/`)) await this.makeFolder(parent, transfer);
      let reply = await this.send("MKCOL", `${folder}/`, transfer);
      if (reply.status === 409 && this.pathOf(parent) !== "/") {
        this.folders.delete(parent);
        await this.makeFolder(parent, transfer);
        reply = await this.send("MKCOL", `${folder}/`, transfer);
      }
      // Apache answers 403 to the slower of two writers who make one folder.
      if (reply.status === 403) reply = await this.send("MKCOL", `${folder}/`, transfer);
      if (!reply.ok && reply.status !== 405) throw this.fault(reply, "MKCOL", folder);
    };
    const making = this.folders.get(folder) ?? make();
    this.folders.set(folder, making);
    return making.catch((error) => {
      this.folders.delete(folder);
      throw error;
    });
  }

  private fault(reply: Reply, method: string, key: string, what = `${method} ${key}`) {
    const verdict: Verdict = { what };
    if (reply.status === 401) verdict.hint = loginHint(reply);
    else if ([403, 404, 405, 409, 501].includes(reply.status)) {
      verdict.hint = METHODS_HINT;
      // These names are ours, so no photo's name can be what is refused.
      const isOurs = key.startsWith(this.temps) || !key.startsWith(`${this.options.camera}/`);
      if (isOurs) verdict.blame = method === "PUT" && reply.status === 403 ? "either" : "store";
    }
    if (reply.headers["x-amz-request-id"]) verdict.hint = S3_HINT;
    return replyFault(this.label, reply, verdict);
  }
}

export function openWebDav(to: string, options: StoreOptions): Store {
  const url = URL.canParse(to) ? new URL(to) : undefined;
  // A slash in a password can make the user look like a host, and the rest like a path.
  if (!url || url.search || url.hash || (!url.username && url.pathname.includes("@"))) {
    // The address is not shown, since a password in a broken one cannot be found and hidden.
    throw new Failure("invalid", "--to is not a WebDAV address that optocam can use.", {
      hint: "Give https://user@host/path with no ? or #, and the password in OPTOCAM_TO_PASSWORD.",
    });
  }
  const password = percentDecode(url.password) || process.env.OPTOCAM_TO_PASSWORD || "";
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
  return new WebDavStore(label, new URL(`${url.origin}${path}/`), login, options);
}
