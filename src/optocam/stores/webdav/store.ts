import { unescape as percentDecode } from "node:querystring";
import { Failure } from "../../../core/failure.ts";
import type { HttpRequest } from "../http/client.ts";
import { LoginGuard } from "../http/login.ts";
import { RemoteStore } from "../remote/store.ts";
import {
  type Content,
  contentOf,
  isSameDate,
  type Store,
  type StoredDetails,
  type StoredFile,
  StoreFault,
  type StoreOptions,
  type StoreWarning,
  type Transfer,
  withDate,
} from "../store.ts";
import { WebDavClient } from "./client.ts";

/** Nextcloud refuses an upload that is dated in the first day of 1970, as a camera with no clock may do. */
const EARLIEST_MTIME_S = 24 * 3600;
const TEST_CONTENT: Content = { ...contentOf(Buffer.from("optocam\n")), mtimeMs: Date.UTC(2001, 0) };
/** A proxy can be put in front of the server while a worker runs. */
const OVERWRITE_TRUST_MS = 10 * 60_000;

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
  private overwriteTest: { at: number; isHonoured: Promise<boolean> } | undefined;
  private removingTest: Promise<unknown> | undefined;
  private keepsDates: Promise<boolean> | undefined;
  private nameTest: Promise<boolean> | undefined;

  constructor(
    private readonly client: WebDavClient,
    options: StoreOptions,
  ) {
    super(client.label, client.http, options);
    client.onFolderGone = () => {
      this.mustCheckMarker = true;
    };
  }

  async stat(key: string, transfer: Transfer): Promise<StoredDetails | undefined> {
    const found = await this.client.describe(key, transfer);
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
    await this.client.send("PROPPATCH", key, transfer, {
      headers: { "content-type": "application/xml" },
      body,
    });
    const found = await this.stat(key, transfer);
    if (isSameDate(found?.mtimeMs, mtimeMs)) return true;
    if (!content || found?.size !== content.size) return false;
    // The one time that a stored file is replaced: by the same bytes, which are read back first.
    const dated = withDate(content, mtimeMs);
    await this.staging.stage(key, dated, transfer, async (temp) => {
      if ((await this.compare(temp, content, transfer)) !== "same")
        throw this.corruptionFault(`changed a copy of ${key}`);
      return (await this.client.move(temp, key, transfer, "T")).ok;
    });
    return isSameDate((await this.stat(key, transfer))?.mtimeMs, mtimeMs);
  }

  override async flush(transfer: Transfer): Promise<void> {
    await Promise.all([super.flush(transfer), this.removingTest]);
  }

  override examine(transfer: Transfer, size: number): Promise<StoreWarning[]> {
    this.client.login.tryAgain();
    return super.examine(transfer, size);
  }

  protected async warnings(transfer: Transfer): Promise<StoreWarning[]> {
    const warnings: StoreWarning[] = [];
    if (!(await this.honoursOverwrite(transfer))) {
      warnings.push({
        message:
          "It ignores 'Overwrite: F', so optocam looks at each name before taking it, which is slower.",
        hint: "Let any proxy in front of the server pass on the Overwrite header.",
      });
    }
    if (!(await this.testDates(transfer))) {
      warnings.push({
        message: "It keeps no dates, so each copy has the date of its upload.",
        hint: "The index keeps each photo's own date for 'optocam ls' and 'get'. nginx and Nextcloud keep dates.",
      });
    }
    await this.removingTest;
    return warnings;
  }

  /** The marker is an empty folder, which no rule about extensions can refuse. */
  protected async hasMarker(transfer: Transfer): Promise<boolean> {
    const look = async () => (await this.client.describe(`${this.marker}/`, transfer)) !== undefined;
    const isThere = await look().catch((error) => {
      if (!(error instanceof StoreFault) || error.status !== 403 || this.ownPrefix !== ".") throw error;
      // A common nginx rule denies every name that begins with a dot.
      this.ownPrefix = "_";
      return look().catch(() => {
        this.ownPrefix = ".";
        throw error;
      });
    });
    this.client.noteCameraFolder(isThere);
    return isThere;
  }

  protected makeMarker(transfer: Transfer): Promise<void> {
    return this.client.makeFolder(this.marker, transfer);
  }

  protected create(key: string, content: Content, transfer: Transfer): Promise<boolean> {
    const isHonoured = this.honoursOverwrite(transfer);
    return this.staging.stage(key, content, transfer, (temp) =>
      this.detectRefusedName(
        async () =>
          ((await isHonoured) || !(await this.client.describe(key, transfer))) &&
          this.name(temp, key, content, transfer),
        () => this.takesPlainName(transfer),
      ),
    );
  }

  protected async upload(key: string, body: Content, transfer: Transfer): Promise<void> {
    const request = { body, headers: dateHeaders(body) };
    const reply = await this.client.inFolder(key, transfer, () =>
      this.client.send("PUT", key, transfer, request),
    );
    if (!reply.ok) throw this.client.fault(reply, "PUT", key, `an upload of ${body.size} bytes`);
  }

  protected async remove(key: string, transfer: Transfer): Promise<void> {
    const reply = await this.client.send("DELETE", key, transfer);
    if (!reply.ok && ![404, 423].includes(reply.status)) throw this.client.fault(reply, "DELETE", key);
  }

  protected async get(key: string, asked: Pick<HttpRequest, "sink" | "headers">, transfer: Transfer) {
    const headers = { "accept-encoding": "identity", "cache-control": "no-cache", ...asked.headers };
    const reply = await this.client.send("GET", key, transfer, { ...asked, headers });
    const isFolder = reply.status === 405 || reply.headers.location?.endsWith("/");
    const isSameName = percentDecode(reply.headers.location ?? `${key}/`).endsWith(`${key}/`);
    if (reply.ok || reply.status === 404 || (isFolder && isSameName)) return reply.ok;
    throw this.client.fault(reply, "GET", key);
  }

  protected async listedSize(key: string, transfer: Transfer): Promise<number | undefined> {
    return (await this.stat(key, transfer))?.size;
  }

  protected walk(folder: string, take: (file: StoredFile) => unknown, transfer: Transfer): Promise<void> {
    return this.client.walk(folder, take, transfer);
  }

  /** Gives `temp` the name `key`. False if that is taken. */
  private async name(temp: string, key: string, content: Content, transfer: Transfer): Promise<boolean> {
    const moving = this.client.inFolder(key, transfer, () => this.client.move(temp, key, transfer));
    const reply = await moving.catch(async (error) => {
      // The reply may be all that was lost.
      const mayHaveMoved = error instanceof StoreFault && error.status === undefined;
      if (mayHaveMoved && (await this.compare(key, content, transfer)) === "same") return;
      throw error;
    });
    if (!reply || reply.status === 201 || reply.status === 204) return true;
    if (reply.status === 412) return false;
    // A MOVE that went twice finds its source gone, and nginx answers 409 where a folder has the name.
    if ([403, 404, 405, 409].includes(reply.status) && (await this.client.describe(key, transfer)))
      return false;
    throw this.client.fault(reply, "MOVE", key);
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
          (await this.client.move(source, target, transfer)).status === 412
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
  const root = new URL(`${url.origin}${path}/`);
  return new WebDavStore(
    new WebDavClient(label, root, new LoginGuard(label, login), options.camera),
    options,
  );
}
