// What a campaign runs in: a camera with its card, clock, link, Redis and store, and the optocam processes on it.
import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, readdirSync, renameSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { unless } from "../../../src/core/errno.ts";
import { OUTCOMES } from "../../../src/core/failure.ts";
import { LOOPBACK, sparePort } from "../../support/daemon.ts";
import type { Running } from "../../support/sandbox.ts";
import type { StoreServer } from "../../support/store-servers.ts";
import { Rig, TestRedis } from "../rig.ts";
import { BucketMirror } from "./bucket-mirror.ts";
import { Camera } from "./camera.ts";
import { LinkProxy } from "./link-proxy.ts";

export interface ClockAndDisk {
  /** Never ahead, so that the true date that a write gives a file for an instant does not make it look old. */
  clockOffsetMs: number;
  diskDelayMs: number;
  /** The operation at which the store says that it is full. */
  fullAt?: "writev" | "fsync" | "link" | undefined;
}

/** A file of this name in the store makes it refuse the photos in the subfolder of this name. */
export const BLOCKED = "blocked";
/** How the names of photos that cannot be read for a while begin. They sort before all others. */
export const DAMAGED = "A-damaged";

const AOF = ["--appendonly", "yes", "--appendfsync", "no", "--auto-aof-rewrite-percentage", "0"];

/** Whether `condition` came true in time. A fault that misses its moment is no violation. */
export async function within(ms: number, condition: () => unknown): Promise<boolean> {
  for (const deadline = Date.now() + ms; Date.now() < deadline; await delay(20)) {
    if (await condition()) return true;
  }
  return false;
}

export class Environment extends Rig {
  readonly violations: string[] = [];
  readonly outcomes: Record<string, number> = {};
  /** The `work` and `sync` processes that are alive. */
  readonly workers = new Set<Running>();
  readonly camera: Camera;
  readonly link: LinkProxy;
  storeLink: LinkProxy | undefined;
  bucket: BucketMirror | undefined;
  /** Where the store's files are, mounted or not. For a bucket, where its copy is. */
  disk = this.store;
  /** Stored files that the campaign itself has spoilt. */
  readonly corrupted = new Set<string>();
  private clockAndDisk: ClockAndDisk = { clockOffsetMs: 0, diskDelayMs: 2 };
  private readonly firstSeen = new Map<string, string>();

  constructor(seed: number) {
    super();
    this.camera = new Camera(this.folder, seed, () => this.clockAndDisk.clockOffsetMs);
    this.redis = new TestRedis(this, AOF, this.redisClock());
    this.link = new LinkProxy(this, { path: this.path("link.sock") }, { path: this.redis.socket });
    this.write(`store/cam/${BLOCKED}`, "");
    this.set({});
    Object.assign(this.env, {
      CLOCK_AND_DISK: this.path("clock-and-disk.json"),
      CARD_DAMAGE: this.write("damage.json", "{}"),
      NODE_OPTIONS: ["fake-clock-and-disk.cjs", "../photos/damaged-card.cjs"]
        .map((file) => `--require ${JSON.stringify(join(import.meta.dirname, file))}`)
        .join(" "),
      OPTOCAM_REDIS: this.path("link.sock"),
      OPTOCAM_MIN_IDLE: "2s",
      OPTOCAM_RETRY_DELAY: "10ms",
      // So few that an outage which counts against a photo soon shows as a dead letter.
      OPTOCAM_MAX_RETRIES: String(2 - (seed % 2)),
    });
  }

  /** Moves the store to a WebDAV or SFTP server, which has a `root`, or an S3 one, behind a link of its own. */
  async storeOn(
    server: StoreServer & { root?: string; trustFrom?(home: string, port: number): void },
  ): Promise<void> {
    if (server.root) {
      this.disk = join(server.root, "photos");
      renameSync(this.store, this.disk);
      this.store = this.disk;
      for (const folder of [this.disk, join(this.disk, "cam")]) chmodSync(folder, 0o777);
    } else {
      this.bucket = new BucketMirror(server.port, "photos", this.disk);
      await this.bucket.deny(`cam/${BLOCKED}`);
    }
    const port = await sparePort();
    this.storeLink = new LinkProxy(this, { host: LOOPBACK, port }, { host: LOOPBACK, port: server.port });
    server.trustFrom?.(this.home, port);
    Object.assign(this.env, server.env("photos", port));
  }

  /** On Linux, Redis shares the board's clock. */
  private redisClock(): Record<string, string> {
    if (process.platform !== "linux") return {};
    const library = execFileSync("faketime", ["-m", "-f", "+0", "printenv", "LD_PRELOAD"]).toString().trim();
    return {
      // With libc's allocator: Redis's own reads the clock while libfaketime allocates, and the two deadlock.
      LD_PRELOAD: `${library} libc.so.6`,
      FAKETIME_TIMESTAMP_FILE: this.path("faketime"),
      FAKETIME_CACHE_DURATION: "1",
      FAKETIME_DONT_FAKE_MONOTONIC: "1",
    };
  }

  get clockOffsetMs(): number {
    return this.clockAndDisk.clockOffsetMs;
  }

  set(change: Partial<ClockAndDisk>): void {
    this.clockAndDisk = { ...this.clockAndDisk, ...change };
    renameSync(this.write("next", JSON.stringify(this.clockAndDisk)), this.path("clock-and-disk.json"));
    renameSync(this.write("next", `-${-this.clockAndDisk.clockOffsetMs / 1000}\n`), this.path("faketime"));
  }

  /** Says which names on the card fail, as damaged-card.cjs reads it. */
  damageCard(damage: object): void {
    renameSync(this.write("next", JSON.stringify(damage)), this.path("damage.json"));
  }

  /** S3 takes a photo in one request, with no temporary file to show for it. */
  isUploading(): boolean {
    return this.bucket ? Date.now() - this.storeLink!.lastPutAt < 25 : this.temporaries().length > 0;
  }

  /** Runs a command to its end, which must be one of the `allowed` outcomes unless we killed it. */
  async attempt(allowed: string[], ...args: string[]) {
    const running = this.start(["optocam", ...args, "--json"]);
    if (["work", "sync"].includes(args[0])) this.workers.add(running);
    const { code, stdout, stderr } = await running.finished;
    this.workers.delete(running);
    const wasKilled = running.child.killed && code === null;
    const last = wasKilled ? { outcome: "killed" } : JSON.parse(stdout.trim().split("\n").at(-1) || "{}");
    const isExpected = allowed.includes(last.outcome) && code === (OUTCOMES as any)[last.outcome].exit;
    if (!wasKilled && (!isExpected || /^\s+at /m.test(stderr)))
      this.violations.push(`${args[0]} ended with ${code}: ${stdout.slice(-400)} ${stderr.slice(-800)}`);
    const name = `${args[0]} ${last.outcome}`;
    this.outcomes[name] = (this.outcomes[name] ?? 0) + 1;
    return last;
  }

  override temporaries(): string[] {
    return unless(["ENOENT"], () => readdirSync(join(this.disk, "cam/.optocam-tmp"))) ?? [];
  }

  /** The names in the camera's folder in the store, apart from hidden ones and the blocker. */
  namesOnDisk(): string[] {
    return readdirSync(join(this.disk, "cam")).filter((name) => !name.startsWith(".") && name !== BLOCKED);
  }

  /** Notes each stored file when it is first seen, and with `again` checks that all are still those files. */
  async inspectDisk({ again = false } = {}): Promise<void> {
    await this.bucket?.copy();
    const identity = (name: string) => {
      const stats = statSync(join(this.disk, "cam", name), { throwIfNoEntry: false });
      return `${stats?.ino} ${stats?.size} ${stats?.mtimeMs}`;
    };
    for (const name of this.namesOnDisk()) {
      if (!this.firstSeen.has(name)) this.firstSeen.set(name, identity(name));
    }
    for (const [name, seen] of again ? this.firstSeen : []) {
      if (!this.corrupted.has(name) && identity(name) !== seen) this.violations.push(`${name} was replaced`);
    }
  }

  /** Redis's own record of every change, over all its restarts. */
  appendOnlyFile(): string {
    const parts = this.path("appendonlydir/appendonly.aof.1.incr.aof");
    return existsSync(parts) ? parts : this.path("appendonly.aof");
  }
}
