// The web gallery that the camera serves in hotspot mode. Only its page and /photo/NAME are asked for:
// other routes, such as thumbnails, write to the card.
import { createHash } from "node:crypto";
import { Agent, get, type IncomingMessage } from "node:http";
import { Failure, messageOf } from "../../core/failure.ts";
import {
  CameraAway,
  type Listing,
  type ReadResult,
  type RemoteFile,
  SILENCE_MS,
  type Source,
  type SourceConnection,
  silentFor,
} from "./source.ts";

/** The camera renders its whole page for each look. */
const POLL_MS = 5000;
const LONGEST_PAGE_BYTES = 64e6;
/** The page's script has a JSON object, on one line, of `"name": "size-date"`. */
const FILE_TABLE = /^\s*const VERS = (\{.*\});/m;

/** Undefined for any other page, such as a router's at the same address. */
export function filesOnPage(page: string): RemoteFile[] | undefined {
  try {
    return Object.entries(JSON.parse(FILE_TABLE.exec(page)?.[1] ?? "")).flatMap(([name, version]) => {
      // The gallery gives "0" for a file that was removed while it looked.
      if (version === "0") return [];
      const [, size, mtime] = /^(\d{1,15})-(\d{1,12})$/.exec(String(version)) ?? [];
      if (!size) throw new Error("not a size and a date");
      return { name, size: Number(size), mtime: Number(mtime) };
    });
  } catch {
    return undefined;
  }
}

const secondsOf = (date: string | undefined) => Date.parse(date ?? "") / 1000;

class GalleryConnection implements SourceConnection {
  private readonly agent = new Agent({ keepAlive: true });
  private last: Promise<unknown> = Promise.resolve();
  private isClosed = false;

  constructor(private readonly url: URL) {}

  list(knownDigest?: string): Promise<Listing> {
    return this.request("/", {}, async (response, readBody) => {
      const chunks: Buffer[] = [];
      let length = 0;
      await readBody((chunk) => {
        length += chunk.length;
        if (length > LONGEST_PAGE_BYTES) throw this.notAGallery();
        chunks.push(chunk);
      });
      const files = response.statusCode === 200 ? filesOnPage(Buffer.concat(chunks).toString()) : undefined;
      if (!files) throw this.notAGallery();
      const digest = createHash("sha256").update(JSON.stringify(files)).digest("hex");
      // Without the camera's clock, no file counts as old.
      const now = secondsOf(response.headers.date) || 0;
      return { digest, now, files: digest === knownDigest ? [] : files, problems: [] };
    });
  }

  read(file: RemoteFile, offset: number, onData: (chunk: Buffer) => void): Promise<ReadResult> {
    if (offset === file.size) return Promise.resolve({ status: "sent" });
    const headers = offset > 0 ? { range: `bytes=${offset}-` } : {};
    return this.request(`/photo/${encodeURIComponent(file.name)}`, headers, async (response, readBody) => {
      const { statusCode = 0 } = response;
      if ([404, 416].includes(statusCode)) return { status: "changed" };
      if (![200, 206].includes(statusCode))
        return { status: "unreadable", reason: `the gallery answered ${statusCode}` };
      // There is no hash to catch a mix of two photos, so the answer must be of the file that was listed.
      const { "content-range": range, "content-length": length, "last-modified": date } = response.headers;
      const isListed =
        statusCode === 206
          ? range === `bytes ${offset}-${file.size - 1}/${file.size}`
          : Number(length) === file.size;
      if (!isListed || (date && secondsOf(date) !== file.mtime)) return { status: "changed" };
      let toSkip = statusCode === 206 ? 0 : offset;
      await readBody((chunk) => {
        if (toSkip < chunk.length) onData(chunk.subarray(Math.max(0, toSkip)));
        toSkip -= chunk.length;
      });
      return { status: "sent" };
    });
  }

  close(): void {
    this.isClosed = true;
    this.agent.destroy();
  }

  private notAGallery(): Failure {
    return new Failure("unreachable", `What answers at ${this.url.origin} is not the camera's gallery.`, {
      hint: "Join the camera's hotspot. The gallery of the Pi OS firmware gives no dates: use --from ssh:// there.",
    });
  }

  /** Waits for the requests before it, so that the camera reads one file at a time. */
  private request<T>(
    path: string,
    headers: { range?: string },
    use: (
      response: IncomingMessage,
      readBody: (take: (chunk: Buffer) => void) => Promise<void>,
    ) => Promise<T>,
  ): Promise<T> {
    const send = () =>
      new Promise<T>((resolve, reject) => {
        const away = (error: unknown) => reject(new CameraAway(this.url.origin, messageOf(error)));
        if (this.isClosed) return away("the connection was closed");
        const request = get(
          this.url,
          { path, headers, agent: this.agent, timeout: SILENCE_MS },
          (response) => {
            response.on("error", away);
            const readBody = async (take: (chunk: Buffer) => void) => {
              for await (const chunk of response) take(chunk);
            };
            use(response, readBody)
              .then(resolve, (error) => (error instanceof Failure ? reject(error) : away(error)))
              .finally(() => response.readableEnded || response.destroy());
          },
        );
        request.on("error", away).on("timeout", () => request.destroy(new Error(silentFor(SILENCE_MS))));
      });
    const result = this.last.then(send);
    this.last = result.catch(() => {});
    return result;
  }
}

export const gallerySource = (url: URL): Source => ({
  label: url.origin,
  pollMs: POLL_MS,
  connect: async () => new GalleryConnection(url),
});
