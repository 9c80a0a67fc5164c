import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  statSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { Redis } from "ioredis";
import { LOOPBACK } from "../test/support/daemon.ts";
import { startRedis } from "../test/support/redis-servers.ts";
import type { StoreServer } from "../test/support/store-servers.ts";
import { type Bench, check, type Env } from "./harness.ts";

const HEAD = Buffer.from("ffd8ffe000044a46ffda0002", "hex");
const END = Buffer.from("ffd9", "hex");

/** A JPEG's segments around random scan data, in which each FF is followed by a zero as in a real one. */
export function jpeg(size: number): Buffer {
  const scan = randomBytes(size - HEAD.length - END.length).fill(0, size - HEAD.length - END.length - 1);
  for (let at = scan.indexOf(0xff); at >= 0; at = scan.indexOf(0xff, at + 1)) scan[at + 1] = 0;
  return Buffer.concat([HEAD, scan, END]);
}

/** A folder of photos taken an hour ago. */
export function photoFolder(bench: Bench, count: number, size: number): string {
  const folder = bench.path(`photos-${count}-${size}`);
  const takenAt = Date.now() / 1000 - 3600;
  mkdirSync(folder, { recursive: true });
  for (let n = 1; n <= count; n++) {
    const path = join(folder, `Optocamzero_${n}.jpg`);
    writeFileSync(path, jpeg(size));
    utimesSync(path, takenAt, takenAt);
  }
  execFileSync("sync");
  return folder;
}

let stores = 0;

/** An empty store, with nothing left for the disk to do. */
export function emptyStore(bench: Bench): string {
  // The last one is emptied of bytes and not deleted: ext4 is slow to make files where some were just removed.
  const last = bench.path(`store-${stores++}`);
  const files = existsSync(last) ? readdirSync(last, { recursive: true, withFileTypes: true }) : [];
  for (const file of files) if (file.isFile()) truncateSync(join(file.parentPath, file.name));
  const store = bench.path(`store-${stores}`);
  mkdirSync(store);
  execFileSync("sync");
  return store;
}

export function checkCopied(folder: string, copy: string): void {
  const sizes = (where: string) =>
    readdirSync(where)
      .filter((name) => !name.startsWith("."))
      .map((name) => `${name} ${statSync(join(where, name)).size}`)
      .join();
  check(sizes(folder) === sizes(copy), `${copy} has every photo`);
}

let cameras = 0;

/** A camera that has never synced a photo, with its private Redis running unless `env` names one. */
export async function freshCamera(bench: Bench, env: Env = {}): Promise<Env> {
  const state = bench.path(`state-${cameras++}`);
  const own = { XDG_STATE_HOME: state, OPTOCAM_CAMERA: "cam", ...env };
  if (!env.OPTOCAM_REDIS) {
    mkdirSync(bench.path("nothing"), { recursive: true });
    await bench.run(["optocam", "enqueue", bench.path("nothing")], own);
    bench.defer(() => bench.run(["optocam", "redis", "stop"], own));
  }
  return own;
}

let serverFolders = 0;

/** The name of a new folder on a server. Where the server keeps files on this disk, its user may write there. */
export function newServerFolder({ root }: StoreServer & { root?: string }): string {
  const name = `store${serverFolders++}`;
  if (!root) return name;
  mkdirSync(join(root, name));
  chmodSync(join(root, name), 0o777);
  return name;
}

/** A camera that syncs `folder` to an empty store through a Redis server of its own, and a client of that server. */
export async function cameraWithRedis(bench: Bench, folder: string) {
  const { port } = await startRedis(bench);
  const redis = new Redis(port, LOOPBACK);
  bench.defer(() => redis.disconnect());
  const env = {
    OPTOCAM_REDIS: `redis://${LOOPBACK}:${port}`,
    OPTOCAM_CAMERA: "cam",
    OPTOCAM_NICE: "0",
    OPTOCAM_DIR: folder,
    OPTOCAM_TO: emptyStore(bench),
    XDG_STATE_HOME: bench.path(`state-${port}`),
  };
  return { redis, env };
}
