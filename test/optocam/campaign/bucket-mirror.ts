// Copies an S3 bucket into a directory, round our own store code, so that one audit serves every store.
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { s3Request } from "../../support/store-servers.ts";

export class BucketMirror {
  /** Each key's ETag when it was copied. */
  private readonly copied = new Map<string, string>();
  private latest: Promise<void> = Promise.resolve();

  constructor(
    private readonly port: number,
    private readonly prefix: string,
    private readonly directory: string,
  ) {}

  /** Makes the server refuse to take anything below `folder`. */
  async deny(folder: string): Promise<void> {
    const Resource = `arn:aws:s3:::photos/${this.prefix}/${folder}/*`;
    const Statement = [{ Effect: "Deny", Principal: "*", Action: "s3:PutObject", Resource }];
    await s3Request(this.port, "PUT", "/photos?policy", JSON.stringify({ Version: "2012-10-17", Statement }));
  }

  async overwrite(key: string, text: string): Promise<void> {
    await s3Request(this.port, "PUT", `/photos/${this.prefix}/${key}`, text);
  }

  /** Brings the directory up to date. Only a changed object is written again. */
  copy(): Promise<void> {
    this.latest = this.latest.then(() => this.copyNow());
    return this.latest;
  }

  private async list(): Promise<Map<string, string>> {
    const found = new Map<string, string>();
    for (let after = "", hasMore = true; hasMore; ) {
      const query = `prefix=${this.prefix}%2F&marker=${encodeURIComponent(after)}`;
      const xml = await (await s3Request(this.port, "GET", `/photos?${query}`)).text();
      for (const [, key, etag] of xml.matchAll(/<Key>(.*?)<\/Key>.*?<ETag>(.*?)<\/ETag>/g)) {
        found.set(key.slice(this.prefix.length + 1), etag);
        after = key;
      }
      hasMore = xml.includes("<IsTruncated>true");
    }
    return found;
  }

  private async copyNow(): Promise<void> {
    const listed = await this.list();
    for (const key of this.copied.keys()) {
      if (listed.has(key)) continue;
      rmSync(join(this.directory, key));
      this.copied.delete(key);
    }
    for (const [key, etag] of listed) {
      if (this.copied.get(key) === etag) continue;
      const reply = await s3Request(this.port, "GET", `/photos/${this.prefix}/${key}`).catch((error) => {
        // A temporary object can go between the listing and now.
        if (!/: 404 /.test(error.message)) throw error;
      });
      if (!reply) continue;
      mkdirSync(dirname(join(this.directory, key)), { recursive: true });
      writeFileSync(join(this.directory, key), Buffer.from(await reply.arrayBuffer()));
      this.copied.set(key, etag);
    }
  }
}
