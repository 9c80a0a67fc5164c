// Requests to one WebDAV folder, and whose fault its errors are.
import { posix } from "node:path";
import { unescape as percentDecode } from "node:querystring";
import { poll } from "../../../core/wait.ts";
import { pemFrom } from "../../local/pem.ts";
import { HttpClient } from "../http/client.ts";
import type { GetOptions } from "../http/downloads.ts";
import { type FaultContext, notFromStore, replyFault } from "../http/faults.ts";
import type { LoginGuard } from "../http/login.ts";
import { encodePath, type HttpReply, type HttpRequest } from "../http/messages.ts";
import { readXml, type XmlFields } from "../http/xml.ts";
import { type Body, contentOf, type StoredDetails, type StoredFile, type Transfer } from "../store.ts";

const OWN_NAME = /^[._]optocam-(tmp|store|test|manifest)/;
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
const LOCKED_WAIT = { everyMs: 50, forMs: 1000 };

const METHODS_HINT =
  "Check that the address is a WebDAV folder that this user may write, and has space. nginx needs 'dav_methods PUT DELETE MKCOL MOVE' and 'dav_ext_methods PROPFIND'. No rule may hide names that begin with a dot, such as .optocam-tmp.";

const PROXY_HINT =
  "If a proxy stands before the server, let it pass on the Host header, or rewrite Destination.";

const S3_HINT = "If this is an S3 server, give --to s3://bucket/prefix, with the server in AWS_ENDPOINT_URL.";

/** Nextcloud refuses an upload that is dated in the first day of 1970, as a camera with no clock may do. */
const EARLIEST_MTIME_S = 24 * 3600;

/** nginx takes a file's date from `Date`; Nextcloud and ownCloud from `X-OC-Mtime`. */
export function dateHeaders({ mtimeMs }: Body): Record<string, string> {
  if (mtimeMs === undefined) return {};
  const seconds = Math.floor(mtimeMs / 1000);
  return {
    date: new Date(mtimeMs).toUTCString(),
    ...(seconds > EARLIEST_MTIME_S && { "x-oc-mtime": String(seconds) }),
  };
}

export class WebDavClient {
  readonly http: HttpClient;
  /** Called when a folder that existed may have vanished. */
  onFolderGone = () => {};
  private readonly folders = new Map<string, Promise<void>>();
  /** What may go before the path in `Destination`, best first. Behind a proxy, a server may not know its own address. */
  private origins: string[];

  constructor(
    readonly label: string,
    private readonly root: URL,
    readonly login: LoginGuard,
    private readonly camera: string,
  ) {
    this.http = new HttpClient(root, label, pemFrom("OPTOCAM_TO_CA"));
    this.origins = [...new Set([root.origin, root.origin.replace("https:", "http:"), ""])];
  }

  /** If the camera's folder exists, no MKCOL is needed for it. If it may not, neither may any folder below it. */
  noteCameraFolder(isThere: boolean): void {
    if (isThere) this.folders.set(this.camera, Promise.resolve());
    else this.folders.clear();
  }

  /** Calls `take` for each file in `folder`, and gives the names of its subfolders. */
  async listFolder(
    folder: string,
    take: (file: StoredFile) => unknown,
    transfer: Transfer,
  ): Promise<string[]> {
    const own = percentDecode(this.pathOf(folder)).replace(/\/$/, "");
    const subfolders: string[] = [];
    const { reply, rest } = await readXml(
      this.label,
      "response",
      ({ href = "", collection, getcontentlength }) => {
        const path = percentDecode(href.trim().replace(/^https?:\/\/[^/]*/i, "")).replace(/\/+$/, "");
        const name = posix.basename(path);
        const key = `${folder}/${name}`;
        // A proxy may have changed how the paths begin.
        const isSelf = path === own || (posix.dirname(path) !== own && path.endsWith(`/${folder}`));
        if (isSelf || !name || name.startsWith(".") || OWN_NAME.test(name)) return;
        return collection === undefined
          ? take({ key, size: Number(getcontentlength) })
          : subfolders.push(name);
      },
      (sink) => this.send("PROPFIND", `${folder}/`, transfer, { ...properties(1), sink }),
    );
    if (reply.status === 404) return [];
    if (!reply.ok) throw this.fault(reply, "PROPFIND", folder);
    if (rest.multistatus === undefined) throw notFromStore(this.label, "a list of files");
    // It exists, so a file can go there with no MKCOL.
    if (OWN_NAME.test(posix.basename(folder))) this.folders.set(folder, Promise.resolve());
    return subfolders;
  }

  /** The properties of the file or folder that has this name. */
  async describe(key: string, transfer: Transfer): Promise<XmlFields | undefined> {
    const found: XmlFields[] = [];
    const { reply } = await readXml(
      this.label,
      "response",
      (fields) => found.push(fields),
      (sink) => this.send("PROPFIND", key, transfer, { ...properties(0), sink }),
    );
    if (reply.status === 404) return undefined;
    if (!reply.ok) throw this.fault(reply, "PROPFIND", key);
    if (!found[0]) throw notFromStore(this.label, "a list of files");
    return found[0];
  }

  async stat(key: string, transfer: Transfer): Promise<StoredDetails | undefined> {
    const found = await this.describe(key, transfer);
    if (!found || found.collection !== undefined) return undefined;
    return {
      size: Number(found.getcontentlength),
      mtimeMs: Date.parse(found.getlastmodified ?? "") || undefined,
    };
  }

  async upload(key: string, body: Body, transfer: Transfer, headers = dateHeaders(body)): Promise<void> {
    const request = { body, headers };
    const reply = await this.inFolder(key, transfer, () => this.send("PUT", key, transfer, request));
    if (!reply.ok) throw this.fault(reply, "PUT", key, `an upload of ${body.size} bytes`);
  }

  async remove(key: string, transfer: Transfer): Promise<void> {
    const reply = await this.send("DELETE", key, transfer);
    if (!reply.ok && ![404, 423].includes(reply.status)) throw this.fault(reply, "DELETE", key);
  }

  async get(key: string, asked: GetOptions, transfer: Transfer) {
    const headers = { "accept-encoding": "identity", "cache-control": "no-cache", ...asked.headers };
    const reply = await this.send("GET", key, transfer, { ...asked, headers });
    const isFolder = reply.status === 405 || reply.headers.location?.endsWith("/");
    const isSameName = percentDecode(reply.headers.location ?? `${key}/`).endsWith(`${key}/`);
    if (reply.ok || reply.status === 404 || (isFolder && isSameName)) return reply.ok;
    throw this.fault(reply, "GET", key);
  }

  async listedSize(key: string, transfer: Transfer): Promise<number | undefined> {
    return (await this.stat(key, transfer))?.size;
  }

  urlOf(key: string): string {
    return this.root.origin + this.pathOf(key);
  }

  pathOf(key: string): string {
    return posix.join(this.root.pathname, encodePath(key));
  }

  async send(method: string, key: string, transfer: Transfer, more: Partial<HttpRequest> = {}) {
    const request = {
      ...more,
      method,
      path: this.pathOf(key),
      headers: { ...this.login.headers, ...more.headers },
    };
    const unlocked = await poll(async (isLastTry) => {
      const reply = await this.login.send(request, (asked) => this.http.send(asked, transfer));
      return (reply.status !== 423 || isLastTry || method === "PUT") && reply;
    }, LOCKED_WAIT);
    return unlocked as HttpReply;
  }

  move(temp: string, key: string, transfer: Transfer, overwrite = "F"): Promise<HttpReply> {
    return this.moveTo(temp, this.pathOf(key), transfer, { overwrite });
  }

  /** `path` is from the top of the server, and percent-encoded. */
  async moveTo(
    temp: string,
    path: string,
    transfer: Transfer,
    more: Record<string, string>,
  ): Promise<HttpReply> {
    const { origins } = this;
    let first: HttpReply | undefined;
    for (const origin of origins) {
      const headers = { ...more, destination: origin + path };
      const reply = await this.send("MOVE", temp, transfer, { headers });
      first ??= reply;
      if ([400, 502].includes(reply.status)) continue;
      if (reply.ok || reply.status === 412) this.origins = [...new Set([origin, ...origins])];
      return reply;
    }
    return first as HttpReply;
  }

  /** Runs `step` once the folder of `key` exists. Servers report a vanished folder with four different statuses. */
  async inFolder(key: string, transfer: Transfer, step: () => Promise<HttpReply>): Promise<HttpReply> {
    const folder = posix.dirname(key);
    await this.makeFolder(folder, transfer);
    const reply = await step();
    if (![403, 404, 409, 500].includes(reply.status)) return reply;
    this.folders.clear();
    this.onFolderGone();
    // A 500 has many causes, so the worker decides when to try again.
    if (reply.status === 500) return reply;
    await this.makeFolder(folder, transfer);
    return step();
  }

  makeFolder(folder: string, transfer: Transfer): Promise<void> {
    const make = async () => {
      const parent = posix.join(folder, "..");
      // Below the store's own folder the parent is often new too; above it, rarely.
      if (folder.startsWith(`${this.camera}/`)) await this.makeFolder(parent, transfer);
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

  fault(reply: HttpReply, method: string, key: string, what = `${method} ${key}`) {
    const context: FaultContext = { what };
    if (method === "MOVE" && reply.status === 502) context.hint = PROXY_HINT;
    else if ([403, 404, 405, 409, 501].includes(reply.status)) {
      context.hint = METHODS_HINT;
      // These names are ours, so no photo's name can be what is refused.
      const isOurs = OWN_NAME.test(key.slice(this.camera.length + 1)) || !key.startsWith(`${this.camera}/`);
      if (isOurs) context.blame = method === "PUT" && reply.status === 403 ? "either" : "store";
    }
    if (method !== "PUT" && OWN_NAME.test(key.slice(this.camera.length + 1)) && reply.status < 500) {
      context.blame = "store";
      // Some servers answer a wrong password so.
      context.isLasting = reply.status === 403 && method === "PROPFIND";
    }
    if (reply.headers["x-amz-request-id"]) context.hint = S3_HINT;
    return replyFault(this.label, reply, context);
  }
}
