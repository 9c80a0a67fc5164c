import { createHash, randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, utimesSync } from "node:fs";
import { join, relative } from "node:path";
import { Redis } from "ioredis";
import { expect } from "vitest";
import { unless } from "../../src/core/errno.ts";
import { type Running, Sandbox } from "../support/sandbox.ts";

export const QUEUE = "optocam:queue";
export const GROUP = "pi-zero";

/** The segments of a JPEG around scan data that is different every time. */
export const jpeg = (size = 2000) =>
  Buffer.concat([
    Buffer.from("ffd8ffe000044a46ffda0002", "hex"),
    Buffer.from(randomBytes(Math.ceil(size / 2)).toString("hex"), "latin1"),
    Buffer.from("ffd9", "hex"),
  ]);

/** A GIF of one pixel whose comment makes it `size` bytes long, or a little more. */
export function gif(size = 3000): Buffer {
  const blocks = Array.from({ length: Math.ceil(size / 256) }, () => [
    Buffer.of(255),
    jpeg(255).subarray(0, 255),
  ]);
  const hex = (text: string) => Buffer.from(text, "hex");
  return Buffer.concat([
    hex("4749463839610100010000000021fe"),
    ...blocks.flat(),
    hex("002c00000000010001000002024401003b"),
  ]);
}

export const sha256 = (bytes: Buffer) => createHash("sha256").update(bytes).digest("hex");

/** Each file below `folder`, hidden ones too but not the manifest, with the hash of its content. */
export function contents(folder: string): Record<string, string> {
  const files = existsSync(folder) ? readdirSync(folder, { recursive: true, withFileTypes: true }) : [];
  const paths = files.filter((file) => file.isFile()).map((file) => join(file.parentPath, file.name));
  const kept = paths.filter((path) => !/[._]optocam-manifest\//.test(relative(folder, path)));
  return Object.fromEntries(kept.map((path) => [relative(folder, path), sha256(readFileSync(path))]));
}

/** A real redis-server on a socket of its own. */
export class TestRedis {
  readonly socket: string;
  readonly client: Redis;
  server!: Running;

  constructor(
    private readonly box: Sandbox,
    private readonly settings: string[] = [],
    private readonly env: Record<string, string> = {},
  ) {
    this.socket = box.path("r.sock");
    this.client = new Redis({
      path: this.socket,
      protocol: 2,
      retryStrategy: () => 10,
      maxRetriesPerRequest: null,
    });
    this.client.on("error", () => {});
    box.defer(() => this.client.disconnect());
  }

  async start(): Promise<this> {
    this.server = this.box.start(
      ["redis-server", "--port", "0", "--unixsocket", this.socket, "--save", "", ...this.settings],
      { env: this.env },
    );
    await this.client.ping();
    return this;
  }

  async kill(): Promise<void> {
    this.server.child.kill("SIGKILL");
    await this.server.finished;
  }
}

/** A camera called `cam`, with a photo folder and a directory store. */
export class Rig extends Sandbox {
  readonly folder = this.path("photos");
  store = this.path("store");
  redis!: TestRedis;

  constructor() {
    super();
    mkdirSync(this.folder);
    mkdirSync(this.store);
    // Other tests keep the machine busy, and would starve a worker at low priority.
    Object.assign(this.env, { OPTOCAM_TO: this.store, OPTOCAM_CAMERA: "cam", OPTOCAM_NICE: "0" });
    this.defer(
      () => existsSync(this.path(".local/state/optocam/redis.json")) && this.optocam("redis", "stop"),
    );
  }

  static async withRedis(...settings: string[]): Promise<Rig> {
    const rig = new Rig();
    rig.redis = await new TestRedis(rig, settings).start();
    rig.env.OPTOCAM_REDIS = rig.redis.socket;
    return rig;
  }

  /** Another machine with the same name, Redis and store. */
  neighbour(): Rig {
    const other = new Rig();
    Object.assign(other, { redis: this.redis, store: this.store });
    Object.assign(other.env, { OPTOCAM_TO: this.store, OPTOCAM_REDIS: this.redis.socket });
    return other;
  }

  get db(): Redis {
    return this.redis.client;
  }

  optocam(...args: string[]) {
    return this.run(["optocam", ...args]);
  }

  async json(...args: string[]) {
    return (await this.optocam(...args, "--json")).json;
  }

  photo(name: string, content: Buffer | string = jpeg(), ageSeconds = 0): string {
    const path = this.write(`photos/${name}`, content);
    if (ageSeconds) utimesSync(path, Date.now() / 1000 - ageSeconds, Date.now() / 1000 - ageSeconds);
    return path;
  }

  photos(count: number, size?: number, ageSeconds = 0): string[] {
    return Array.from({ length: count }, (_, n) =>
      this.photo(`Optocamzero_${n + 1}.jpg`, jpeg(size), ageSeconds),
    );
  }

  stored(): Record<string, string> {
    return contents(join(this.store, "cam"));
  }

  /** Safe to poll while a worker adds and removes files. */
  storedNames(): string[] {
    const folder = join(this.store, "cam");
    return existsSync(folder) ? readdirSync(folder).filter((name) => !name.startsWith(".")) : [];
  }

  temporaries(): string[] {
    return unless(["ENOENT"], () => readdirSync(join(this.store, "cam/.optocam-tmp"))) ?? [];
  }

  /** Every photo is stored once, nothing else is, and the queue is empty. */
  async expectAllStored(): Promise<void> {
    expect(this.stored()).toEqual(contents(this.folder));
    expect(await this.db.xlen(QUEUE)).toBe(0);
    expect((await this.db.xpending(QUEUE, GROUP))[0]).toBe(0);
  }

  /** Adds an entry as another program would. */
  async xadd(imageId: string, path: string, ...more: string[]): Promise<string> {
    return (await this.db.xadd(
      QUEUE,
      "*",
      "image_id",
      imageId,
      "path",
      path,
      "timestamp",
      Date.now(),
      ...more,
    ))!;
  }

  /** Takes entries as another program's consumer that has since been idle for `idleMs`. */
  async abandon(consumer: string, count: number, idleMs = 60_000): Promise<string[]> {
    await this.db.xgroup("CREATE", QUEUE, GROUP, "0", "MKSTREAM").catch(() => {});
    const reply: any = await this.db.xreadgroup(
      "GROUP",
      GROUP,
      consumer,
      "COUNT",
      count,
      "STREAMS",
      QUEUE,
      ">",
    );
    const ids = reply[0][1].map(([id]: string[]) => id);
    await this.db.call("XCLAIM", [QUEUE, GROUP, consumer, 0, ...ids, "IDLE", idleMs, "JUSTID"]);
    return ids;
  }

  /** Starts `optocam work`, and waits until it has joined. */
  async work(...args: string[]) {
    const worker = this.start(["optocam", "work", "--json", ...args]);
    const logged = (event: string) =>
      worker
        .stdout()
        .split("\n")
        .slice(0, -1)
        .map((line) => JSON.parse(line))
        .filter((line) => line.event === event);
    await expect.poll(() => logged("started").length + logged("outage").length).toBeGreaterThan(0);
    return { ...worker, logged };
  }
}
