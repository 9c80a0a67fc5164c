import { download, readsFirstByte } from "../http/downloads.ts";
import { corruptionFault, detectRefusedName, unlessNameRefused } from "../remote/faults.ts";
import { MARKER_MS, type Receiver, RemoteStore } from "../remote/store.ts";
import { walkFolders } from "../remote/walk.ts";
import { RESUME_BYTES } from "../resume.ts";
import {
  type Content,
  contentOf,
  isSameDate,
  type StoredDetails,
  type StoredFile,
  StoreFault,
  type StoreOptions,
  type StoreWarning,
  type Transfer,
  withDate,
} from "../store.ts";
import type { WebDavClient } from "./client.ts";
import { ServerFeatures, TEST_CONTENT } from "./features.ts";
import { CHUNK_BYTES, type ChunkedUploads, uploadInRanges } from "./parts.ts";

/** nginx and rclone ignore `If-None-Match`, and rclone keeps cut-off uploads, so every photo is staged. */
export class WebDavStore extends RemoteStore {
  private readonly features: ServerFeatures;
  private nameTest: Promise<boolean> | undefined;

  constructor(
    private readonly client: WebDavClient,
    /** Set where the address is that of a Nextcloud. */
    private readonly chunked: ChunkedUploads | undefined,
    options: StoreOptions,
  ) {
    super(client.label, options);
    this.features = new ServerFeatures(client, this.staging);
    client.onFolderGone = () => {
      this.mustCheckMarker = true;
    };
  }

  stat(key: string, transfer: Transfer): Promise<StoredDetails | undefined> {
    return this.client.stat(key, transfer);
  }

  opens(key: string, transfer: Transfer): Promise<boolean> {
    return readsFirstByte(this.client, key, transfer);
  }

  cameras(transfer: Transfer): Promise<string[]> {
    return this.client.listFolder("", () => {}, transfer);
  }

  remove(key: string, transfer: Transfer): Promise<void> {
    return this.client.remove(key, transfer);
  }

  close(): void {
    this.client.http.close();
    this.chunked?.close();
  }

  async setDate(key: string, mtimeMs: number, transfer: Transfer, content?: Content): Promise<boolean> {
    await this.checkMarker(transfer, MARKER_MS.busy);
    if (!(await this.features.keepsDates(transfer))) return false;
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
        throw corruptionFault(this.label, `changed a copy of ${key}`);
      return (await this.client.move(temp, key, transfer, "T")).ok;
    });
    return isSameDate((await this.stat(key, transfer))?.mtimeMs, mtimeMs);
  }

  override async flush(transfer: Transfer): Promise<void> {
    await Promise.all([super.flush(transfer), this.features.cleanUp]);
  }

  override examine(transfer: Transfer, size: number): Promise<StoreWarning[]> {
    this.client.login.refusal.allowRetry();
    return super.examine(transfer, size);
  }

  protected warnings(transfer: Transfer): Promise<StoreWarning[]> {
    return this.features.warnings(transfer);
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
    return this.makeOwnFolders((folder) => this.client.makeFolder(folder, transfer));
  }

  protected async create(key: string, content: Content, transfer: Transfer): Promise<boolean> {
    const { client, staging } = this;
    const isHonoured = this.features.honoursOverwrite(transfer);
    const name = (temp: string) =>
      detectRefusedName(
        async () =>
          ((await isHonoured) || !(await client.describe(key, transfer))) &&
          this.moveIfFree(temp, key, content, transfer),
        () => this.takesPlainName(transfer),
      );
    const resume = await this.resumerFor(content, transfer);
    if (!resume) return staging.stage(key, content, transfer, name);
    // Otherwise each attempt would send the whole photo for a taken name before it came to the free one.
    if (await unlessNameRefused(client.describe(key, transfer))) return false;
    return staging.withPart(key, content, transfer, (part) =>
      staging.stage(key, content, transfer, name, async (temp) => {
        await resume(part);
        const reply = await client.move(part, temp, transfer);
        if (!reply.ok) throw client.fault(reply, "MOVE", part);
      }),
    );
  }

  protected upload(key: string, content: Content, transfer: Transfer): Promise<void> {
    return this.client.upload(key, content, transfer);
  }

  protected download(key: string, receiver: Receiver, transfer: Transfer): Promise<boolean> {
    return download(this.client, key, receiver, transfer);
  }

  protected walk(folder: string, take: (file: StoredFile) => unknown, transfer: Transfer): Promise<void> {
    return walkFolders(this.label, folder, (next) => this.client.listFolder(next, take, transfer));
  }

  /** The way to upload `content` so that it can be resumed, if this server has one. */
  private async resumerFor(content: Content, transfer: Transfer) {
    const { client, chunked } = this;
    if (chunked)
      return content.size > CHUNK_BYTES && ((part: string) => chunked.upload(part, content, transfer));
    const takesRanges = content.size >= RESUME_BYTES && (await this.features.takesRanges(transfer));
    return takesRanges && ((part: string) => uploadInRanges(client, part, content, transfer));
  }

  /** Gives `temp` the name `key`. False if that is taken. */
  private async moveIfFree(
    temp: string,
    key: string,
    content: Content,
    transfer: Transfer,
  ): Promise<boolean> {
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

  /** Whether a file can be given a name in the camera's folder just now. */
  private takesPlainName(transfer: Transfer): Promise<boolean> {
    const key = this.ownKey("optocam-test.jpg");
    this.nameTest ??= this.staging
      .stage(key, TEST_CONTENT, transfer, (temp) => this.moveIfFree(temp, key, TEST_CONTENT, transfer))
      .finally(() => this.remove(key, transfer))
      .finally(() => {
        this.nameTest = undefined;
      });
    return this.nameTest;
  }
}
