// What a WebDAV server can do. Servers ignore headers without saying so, so each feature is tried on test files.
import type { Staging } from "../remote/staging.ts";
import { type Content, contentOf, type StoreWarning, TEST_DATE_MS, type Transfer } from "../store.ts";
import type { WebDavClient } from "./client.ts";

export const TEST_CONTENT: Content = { ...contentOf(Buffer.from("optocam\n")), mtimeMs: TEST_DATE_MS };
/** A proxy can be put in front of the server while a worker runs. */
const RESULT_VALID_MS = 10 * 60_000;

export class ServerFeatures {
  /** Settles when the last test's files have been removed. */
  cleanUp: Promise<unknown> | undefined;
  private overwriteTest: { at: number; isHonoured: Promise<boolean> } | undefined;
  private rangeTest: { at: number; isTaken: Promise<boolean> } | undefined;
  private dateTest: Promise<boolean> | undefined;

  constructor(
    private readonly client: WebDavClient,
    private readonly staging: Staging,
  ) {}

  /** Moves one small file onto another with `Overwrite: F`. A test that fails counts as a no. */
  honoursOverwrite(transfer: Transfer): Promise<boolean> {
    const test = async (source: string, target: string) => {
      try {
        const uploads = await Promise.allSettled(
          [source, target].map((key) => this.client.upload(key, TEST_CONTENT, transfer)),
        );
        return (
          uploads.every(({ status }) => status === "fulfilled") &&
          (await this.client.move(source, target, transfer)).status === 412
        );
      } finally {
        this.cleanUp = Promise.allSettled([
          this.cleanUp,
          ...[source, target].map((key) => this.client.remove(key, transfer)),
        ]).then(() => {});
      }
    };
    if (!this.overwriteTest || performance.now() - this.overwriteTest.at > RESULT_VALID_MS) {
      const { staging } = this;
      const testing = staging.withTemp("test", (source) =>
        staging.withTemp("test", (target) => test(source, target)),
      );
      this.overwriteTest = { at: performance.now(), isHonoured: testing.catch(() => false) };
    }
    return this.overwriteTest.isHonoured;
  }

  /** Writes to the second half of a new file. nginx refuses that, and rclone writes to the first half instead. */
  takesRanges(transfer: Transfer): Promise<boolean> {
    const { client } = this;
    const { size } = TEST_CONTENT;
    const request = {
      body: TEST_CONTENT,
      headers: { "content-range": `bytes ${size}-${2 * size - 1}/${2 * size}` },
    };
    const test = async (temp: string) => {
      const reply = await client.inFolder(temp, transfer, () => client.send("PUT", temp, transfer, request));
      if (!reply.ok) return false;
      const found = await client.stat(temp, transfer);
      this.cleanUp = Promise.allSettled([this.cleanUp, client.remove(temp, transfer)]).then(() => {});
      return found?.size === 2 * size;
    };
    if (!this.rangeTest || performance.now() - this.rangeTest.at > RESULT_VALID_MS) {
      const isTaken = this.staging.withTemp("test", test).catch((error) => {
        this.rangeTest = undefined;
        throw error;
      });
      this.rangeTest = { at: performance.now(), isTaken };
    }
    return this.rangeTest.isTaken;
  }

  keepsDates(transfer: Transfer): Promise<boolean> {
    const { client } = this;
    this.dateTest ??= this.staging.withTemp("test", async (temp) => {
      await client.upload(temp, TEST_CONTENT, transfer);
      const found = await client.stat(temp, transfer);
      await client.remove(temp, transfer);
      return found?.mtimeMs === TEST_DATE_MS;
    });
    return this.dateTest;
  }

  async warnings(transfer: Transfer): Promise<StoreWarning[]> {
    const warnings: StoreWarning[] = [];
    if (!(await this.honoursOverwrite(transfer))) {
      warnings.push({
        message:
          "It ignores 'Overwrite: F', so optocam looks at each name before taking it, which is slower.",
        hint: "Let any proxy in front of the server pass on the Overwrite header.",
      });
    }
    if (!(await this.keepsDates(transfer))) {
      warnings.push({
        message: "It keeps no dates, so each copy has the date of its upload.",
        hint: "The index keeps each photo's own date for 'optocam ls' and 'get'. nginx and Nextcloud keep dates.",
      });
    }
    await this.cleanUp;
    return warnings;
  }
}
