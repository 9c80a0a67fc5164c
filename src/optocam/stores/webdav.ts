import { posix } from "node:path";
import { unescape as percentDecode } from "node:querystring";
import { setTimeout as sleep } from "node:timers/promises";
import { Failure } from "../../cli/outcome.ts";
import { pemFrom } from "../local/pem.ts";
import { encodePath, HttpClient, type Reply, type Request } from "./http/client.ts";
import { replyFault, type Verdict } from "./http/faults.ts";
import { Login } from "./http/login.ts";
import type { Fields } from "./http/xml.ts";
import { RemoteStore } from "./remote.ts";
import {
  type Concern,
  type Content,
  contentOf,
  isSameDate,
  type Store,
  type StoredDetails,
  type StoredFile,
  StoreFault,
  type StoreOptions,
  type Transfer,
  withDate,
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

/** Nextcloud refuses an upload that is dated in the first day of 1970, as a camera with no clock may do. */
const EARLIEST_MTIME_S = 24 * 3600;
const TEST_CONTENT: Content = { ...contentOf(Buffer.from("optocam\n")), mtimeMs: Date.UTC(2001, 0) };
/** A proxy can be put in front of the server while a worker runs. */
const OVERWRITE_TRUST_MS = 10 * 60_000;

const METHODS_HINT =
  "Check that the address is a WebDAV folder that this user may write, and has space. nginx needs 'dav_methods PUT DELETE MKCOL MOVE' and 'dav_ext_methods PROPFIND'. No rule may hide names that begin with a dot, such as .optocam-tmp.";

const PROXY_HINT =
  "If a proxy stands before the server, let it pass on the Host header, or rewrite Destination.";

const S3_HINT = "If this is an S3 server, give --to s3://bucket/prefix, with the server in AWS_ENDPOINT_URL.";

/** nginx takes a file's date from `Date`; Nextcloud and ownCloud from `X-OC-Mtime`. */
function dateHeaders({ mtimeMs }: Content): Record<string, string> {
  if (mtimeMs === undefined) return {};
  const seconds = Math.floor(mtimeMs / 1000);
  return {
    date: new Date(mtimeMs).toUTCString(),
    ...(seconds > EARLIEST_MTIME_S && { "x-oc-mtime": String(seconds) }),
  };
}

/** Two of three servers ignore `If-None-Match` and one keeps cut-off uploads, so every photo is staged. */
class WebDavStore extends RemoteStore {
  private readonly folders = new Map<string, Promise<void>>();
  /** What may go before the path in `Destination`, best first. Behind a proxy, a server may not know its own address. */
  private origins: string[];
  private overwriteTest: { at: number; isHonoured: Promise<boolean> } | undefined;
  private removingTest: Promise<unknown> | undefined;
  private keepsDates: Promise<boolean> | undefined;
  private nameTest: Promise<boolean> | undefined;

  constructor(
    label: string,
    private readonly root: URL,
    private readonly login: Login,
    options: StoreOptions,
  ) {
    super(label, new HttpClient(root, label, pemFrom("OPTOCAM_TO_CA")), options);
    this.origins = [...new Set([root.origin, root.origin.replace("https:", "http:"), ""])];
  }

  async stat(key: string, transfer: Transfer): Promise<StoredDetails | undefined> {
    const found = await this.describe(key, transfer);
    if (!found || found.collection !== undefined) return undefined;
    return {
      size: Number(found.getcontentlength),
      mtimeMs: Date.parse(found.getlastmodified ?? "") || undefined,
    };
  }

  async setDate(key: string, mtimeMs: number, transfer: Transfer, content?: Content): Promise<boolean> {
    if (!(await this.testDates(transfer))) return false;
    const update = `<set><prop><lastmodified>${Math.floor(mtimeMs / 1000)}</lastmodified></prop></set>`;
    const body = contentOf(Buffer.from(`<propertyupdate xmlns="DAV:">${update}</propertyupdate>`));
    await this.send("PROPPATCH", key, transfer, { headers: { "content-type": "application/xml" }, body });
    const found = await this.stat(key, transfer);
    if (isSameDate(found?.mtimeMs, mtimeMs)) return true;
    if (!content || found?.size !== content.size) return false;
    // The one time that a stored file is replaced: by the same bytes, which are read back first.
    const dated = withDate(content, mtimeMs);
    await this.staging.stage(key, dated, transfer, async (temp) => {
      if ((await this.compare(temp, content, transfer)) !== "same")
        throw this.altered(`changed a copy of ${key}`);
      return (await this.move(temp, key, transfer, "T")).ok;
    });
    return isSameDate((await this.stat(key, transfer))?.mtimeMs, mtimeMs);
  }

  override async flush(transfer: Transfer): Promise<void> {
    await Promise.all([super.flush(transfer), this.removingTest]);
  }

  override examine(transfer: Transfer, size: number): Promise<Concern[]> {
    this.login.tryAgain();
    return super.examine(transfer, size);
  }

  protected async concerns(transfer: Transfer): Promise<Concern[]> {
    const concerns: Concern[] = [];
    if (!(await this.honoursOverwrite(transfer))) {
      concerns.push({
        message:
          "It ignores 'Overwrite: F', so optocam looks at each name before taking it, which is slower.",
        hint: "Let any proxy in front of the server pass on the Overwrite header.",
      });
    }
    if (!(await this.testDates(transfer))) {
      concerns.push({
        message: "It keeps no dates, so each copy has the date of its upload.",
        hint: "The index keeps each photo's own date for 'optocam ls' and 'get'. nginx and Nextcloud keep dates.",
      });
    }
    await this.removingTest;
    return concerns;
  }

  /** The marker is an empty folder, which no rule about extensions can refuse. */
  protected async hasMarker(transfer: Transfer): Promise<boolean> {
    const look = async () => (await this.describe(`${this.marker}/`, transfer)) !== undefined;
    const isThere = await look().catch((error) => {
      if (!(error instanceof StoreFault) || error.status !== 403 || this.ownMark !== ".") throw error;
      // A common nginx rule denies every name that begins with a dot.
      this.ownMark = "_";
      return look().catch(() => {
        this.ownMark = ".";
        throw error;
      });
    });
    if (isThere) this.folders.set(this.options.camera, Promise.resolve());
    else this.folders.clear();
    return isThere;
  }

  protected makeMarker(transfer: Transfer): Promise<void> {
    return this.makeFolder(this.marker, transfer);
  }

  protected create(key: string, content: Content, transfer: Transfer): Promise<boolean> {
    const isHonoured = this.honoursOverwrite(transfer);
    return this.staging.stage(key, content, transfer, (temp) =>
      this.blamingName(
        async () =>
          ((await isHonoured) || !(await this.describe(key, transfer))) &&
          this.name(temp, key, content, transfer),
        () => this.takesPlainName(transfer),
      ),
    );
  }

  protected async upload(key: string, body: Content, transfer: Transfer): Promise<void> {
    const request = { body, headers: dateHeaders(body) };
    const reply = await this.inFolder(key, transfer, () => this.send("PUT", key, transfer, request));
    if (!reply.ok) throw this.fault(reply, "PUT", key, `an upload of ${body.size} bytes`);
  }

  protected async remove(key: string, transfer: Transfer): Promise<void> {
    const reply = await this.send("DELETE", key, transfer);
    if (!reply.ok && ![404, 423].includes(reply.status)) throw this.fault(reply, "DELETE", key);
  }

  protected async get(key: string, asked: Pick<Request, "sink" | "headers">, transfer: Transfer) {
    const headers = { "accept-encoding": "identity", "cache-control": "no-cache", ...asked.headers };
    const reply = await this.send("GET", key, transfer, { ...asked, headers });
    const isFolder = reply.status === 405 || reply.headers.location?.endsWith("/");
    const isSameName = percentDecode(reply.headers.location ?? `${key}/`).endsWith(`${key}/`);
    if (reply.ok || reply.status === 404 || (isFolder && isSameName)) return reply.ok;
    throw this.fault(reply, "GET", key);
  }

  protected async listedSize(key: string, transfer: Transfer): Promise<number | undefined> {
    return (await this.stat(key, transfer))?.size;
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
        if (isSelf || !name || /^(\.|_optocam-)/.test(name)) return;
        return collection === undefined
          ? take({ key, size: Number(getcontentlength) })
          : subfolders.push(key);
      },
      (sink) => this.send("PROPFIND", `${folder}/`, transfer, { ...properties(1), sink }),
    );
    if (reply.status === 404) return;
    if (!reply.ok) throw this.fault(reply, "PROPFIND", folder);
    if (rest.multistatus === undefined || folder.split("/").length > DEEPEST_FOLDER)
      throw this.notTheStore("a list of files");
    for (const subfolder of subfolders) await this.walk(subfolder, take, transfer);
  }

  /** The properties of the file or folder that has this name. */
  private async describe(key: string, transfer: Transfer): Promise<Fields | undefined> {
    const found: Fields[] = [];
    const { reply } = await this.readXml(
      "response",
      (fields) => found.push(fields),
      (sink) => this.send("PROPFIND", key, transfer, { ...properties(0), sink }),
    );
    if (reply.status === 404) return undefined;
    if (!reply.ok) throw this.fault(reply, "PROPFIND", key);
    if (!found[0]) throw this.notTheStore("a list of files");
    return found[0];
  }

  /** Gives `temp` the name `key`. False if that is taken. */
  private async name(temp: string, key: string, content: Content, transfer: Transfer): Promise<boolean> {
    const moving = this.inFolder(key, transfer, () => this.move(temp, key, transfer));
    const reply = await moving.catch(async (error) => {
      // The reply may be all that was lost.
      const mayHaveMoved = error instanceof StoreFault && error.status === undefined;
      if (mayHaveMoved && (await this.compare(key, content, transfer)) === "same") return;
      throw error;
    });
    if (!reply || reply.status === 201 || reply.status === 204) return true;
    if (reply.status === 412) return false;
    // A MOVE that went twice finds its source gone, and nginx answers 409 where a folder has the name.
    if ([403, 404, 405, 409].includes(reply.status) && (await this.describe(key, transfer))) return false;
    throw this.fault(reply, "MOVE", key);
  }

  /** Moves one small file onto another, beside a run's first upload. A test that fails counts as a no. */
  private honoursOverwrite(transfer: Transfer): Promise<boolean> {
    const test = async (source: string, target: string) => {
      try {
        const uploads = await Promise.allSettled(
          [source, target].map((key) => this.upload(key, TEST_CONTENT, transfer)),
        );
        return (
          uploads.every(({ status }) => status === "fulfilled") &&
          (await this.move(source, target, transfer)).status === 412
        );
      } finally {
        this.removingTest = Promise.allSettled([source, target].map((key) => this.remove(key, transfer)));
      }
    };
    if (!this.overwriteTest || performance.now() - this.overwriteTest.at > OVERWRITE_TRUST_MS) {
      const { staging } = this;
      const testing = staging.withTemp("test", (source) =>
        staging.withTemp("test", (target) => test(source, target)),
      );
      this.overwriteTest = { at: performance.now(), isHonoured: testing.catch(() => false) };
    }
    return this.overwriteTest.isHonoured;
  }

  private testDates(transfer: Transfer): Promise<boolean> {
    this.keepsDates ??= this.checkMarker(transfer).then(() =>
      this.staging.withTemp("test", async (temp) => {
        await this.upload(temp, TEST_CONTENT, transfer);
        const found = await this.stat(temp, transfer);
        await this.remove(temp, transfer);
        return found?.mtimeMs === TEST_CONTENT.mtimeMs;
      }),
    );
    return this.keepsDates;
  }

  /** Whether a file can be given a name in the camera's folder just now. */
  private takesPlainName(transfer: Transfer): Promise<boolean> {
    const key = this.ownKey("optocam-test.jpg");
    this.nameTest ??= this.staging
      .stage(key, TEST_CONTENT, transfer, (temp) => this.name(temp, key, TEST_CONTENT, transfer))
      .finally(() => this.remove(key, transfer))
      .finally(() => {
        this.nameTest = undefined;
      });
    return this.nameTest;
  }

  private pathOf(key: string): string {
    return posix.join(this.root.pathname, encodePath(key));
  }

  private async send(method: string, key: string, transfer: Transfer, more: Partial<Request> = {}) {
    const request = {
      ...more,
      method,
      path: this.pathOf(key),
      headers: { ...this.login.headers, ...more.headers },
    };
    for (let tries = 1; ; tries++) {
      const reply = await this.login.send(request, (asked) => this.http.send(asked, transfer));
      if (reply.status !== 423 || tries === LOCKED_TRIES || method === "PUT") return reply;
      await sleep(LOCKED_MS);
    }
  }

  private async move(temp: string, key: string, transfer: Transfer, overwrite = "F"): Promise<Reply> {
    const { origins } = this;
    let first: Reply | undefined;
    for (const origin of origins) {
      const headers = { destination: origin + this.pathOf(key), overwrite };
      const reply = await this.send("MOVE", temp, transfer, { headers });
      first ??= reply;
      if ([400, 502].includes(reply.status)) continue;
      if (reply.ok || reply.status === 412) this.origins = [...new Set([origin, ...origins])];
      return reply;
    }
    return first as Reply;
  }

  /** Runs `step` once the folder of `key` exists. Servers report a folder that has since gone in four ways. */
  private async inFolder(key: string, transfer: Transfer, step: () => Promise<Reply>): Promise<Reply> {
    const folder = posix.dirname(key);
    await this.makeFolder(folder, transfer);
    const reply = await step();
    if (![403, 404, 409, 500].includes(reply.status)) return reply;
    this.folders.clear();
    this.isInDoubt = true;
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
    if (method === "MOVE" && reply.status === 502) verdict.hint = PROXY_HINT;
    else if ([403, 404, 405, 409, 501].includes(reply.status)) {
      verdict.hint = METHODS_HINT;
      // These names are ours, so no photo's name can be what is refused.
      const isOurs = key.startsWith(this.ownKey("optocam-")) || !key.startsWith(`${this.options.camera}/`);
      if (isOurs) verdict.blame = method === "PUT" && reply.status === 403 ? "either" : "store";
    }
    if (reply.headers["x-amz-request-id"]) verdict.hint = S3_HINT;
    if (key.startsWith(this.marker)) verdict.blame = "store";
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
  return new WebDavStore(label, new URL(`${url.origin}${path}/`), new Login(label, login), options);
}
