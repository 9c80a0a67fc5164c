// The redis-server that optocam runs for itself when no --redis is given.
import { existsSync, lstatSync, readdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { delimiter, join } from "node:path";
import { unless } from "../../../core/errno.ts";
import { Failure } from "../../../core/failure.ts";
import { poll } from "../../../core/wait.ts";
import { spaceOf } from "../../local/card.ts";
import { withLock } from "../../local/lock.ts";
import { isRunning, pidOf, processTag } from "../../local/process.ts";
import { makeStateFolder, readState, shortHash, statePath, writeState } from "../../local/state.ts";
import { connect, type RedisConnection, RedisFault } from "./connection.ts";

/** sun_path holds 104 bytes on macOS and 108 on Linux. */
const LONGEST_SOCKET_BYTES = 100;
const WAIT_MS = 12_000;
const LEAST_FREE_BYTES = 8 * 1024 * 1024;
/** Cron's PATH lacks most of these. */
const USUAL_PLACES = ["/usr/bin", "/usr/local/bin", "/opt/homebrew/bin"];

const dataFolder = () => statePath("redis");
const logPath = () => statePath("redis.log");

export function privateSocket(): string {
  const path = statePath("redis.sock");
  if (Buffer.byteLength(path) <= LONGEST_SOCKET_BYTES) return path;
  const folder = makeStateFolder(`/tmp/optocam-${shortHash(path)}`);
  const { uid, mode } = lstatSync(folder);
  if (uid === process.geteuid?.() && (mode & 0o077) === 0) return join(folder, "redis.sock");
  throw new RedisFault(`${folder} is not private to this user.`, "Remove it, or give --redis.");
}

/** The process ID of the private server, if it runs. */
export function privatePid(): number | undefined {
  const tag = readState<{ tag: string }>("redis.json")?.tag;
  return tag && isRunning(tag) ? pidOf(tag) : undefined;
}

export function findServer(): string {
  const folders = [...(process.env.PATH ?? "").split(delimiter).filter(Boolean), ...USUAL_PLACES];
  const programs = ["redis-server", "valkey-server"].flatMap((name) => folders.map((at) => join(at, name)));
  const program = programs.find((path) => existsSync(path));
  if (program) return program;
  throw new RedisFault(
    "redis-server is not installed.",
    "Run 'sudo apt install redis-server' or 'brew install redis', or name another Redis with --redis.",
  );
}

/** Waits for a server that is starting. Undefined if it exits first. */
async function whenReady(): Promise<RedisConnection | undefined> {
  const look = async (isLastLook: boolean) => {
    if (!privatePid()) return "exited" as const;
    return connect(privateSocket()).catch((error) => (isLastLook ? Promise.reject(error) : undefined));
  };
  const found = await poll(look, { everyMs: 5, forMs: WAIT_MS / 2 });
  return found === "exited" ? undefined : found;
}

async function launch(): Promise<RedisConnection | undefined> {
  const { spawn } = await import("node:child_process");
  const settings = {
    port: "0",
    unixsocket: privateSocket(),
    unixsocketperm: "600",
    dir: makeStateFolder(dataFolder()),
    logfile: logPath(),
    save: "",
    appendonly: "yes",
    appendfsync: "always",
    "auto-aof-rewrite-min-size": "16mb",
  };
  rmSync(logPath(), { force: true });
  // The server reads its settings from stdin, and only after it has been recorded. If we are killed
  // before that, it meets the end of its input and has nowhere to listen, so two never share the data.
  const server = spawn(findServer(), ["-", "--port", "0"], {
    cwd: "/",
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  server.on("error", () => {}).unref();
  server.stdin.on("error", () => {});
  writeState("redis.json", { tag: server.pid && processTag(server.pid) });
  const quoted = (text: string) => `"${Buffer.from(text).toString("hex").replace(/../g, "\\x$&")}"`;
  const lines = Object.entries(settings).map(([name, value]) => `${name} ${quoted(value)}\n`);
  server.stdin.end(lines.join(""));
  return whenReady();
}

const readLog = () => unless(["ENOENT"], () => readFileSync(logPath(), "utf8")) ?? "";
const isDataDamaged = () =>
  /append.only file|\bAOF\b|\bRDB\b|manifest/i.test(readLog()) &&
  !/No space left|Permission denied|Read-only file system|Out Of Memory allocating/i.test(readLog());

/** Cuts the append-only file back to its last whole command. */
async function trimData(): Promise<void> {
  const { spawnSync } = await import("node:child_process");
  const files = readdirSync(dataFolder(), { recursive: true, encoding: "utf8" });
  // Only the newest part is appended to. It is named by itself, since Valkey 9's checker refuses its manifest.
  const parts = files.filter((name) => name.endsWith(".incr.aof"));
  const file = parts.sort(new Intl.Collator("en", { numeric: true }).compare).at(-1) ?? "appendonly.aof";
  // The server becomes the checker when it is run under that name.
  const options = { argv0: "redis-check-aof", input: "y\n", timeout: WAIT_MS };
  spawnSync(findServer(), ["--fix", join(dataFolder(), file)], options);
}

/** Starting empty loses no photo: the next scan queues them all again. */
function setDataAside(): void {
  rmSync(`${dataFolder()}.damaged`, { recursive: true, force: true });
  renameSync(dataFolder(), `${dataFolder()}.damaged`);
}

async function start(onRepair: (what: string) => void): Promise<RedisConnection> {
  // A server whose socket was deleted, as by a cleaner of /tmp, can never be reached again.
  if (privatePid() && !existsSync(privateSocket())) await stopPrivate();
  let connection = (await whenReady()) ?? (await launch());
  if (!connection && isDataDamaged()) {
    onRepair("The private Redis's data was damaged, and is being cut back to its last whole command.");
    await trimData();
    connection = await launch();
  }
  if (!connection && isDataDamaged()) {
    onRepair(`The private Redis's data was beyond repair. It is kept in ${dataFolder()}.damaged.`);
    setDataAside();
    connection = await launch();
  }
  if (connection) return connection;
  const lastLogLine = readLog().trim().split("\n").at(-1);
  throw new RedisFault(`The private Redis did not start: ${lastLogLine}`, `See ${logPath()}.`);
}

export const hasPrivateRedis = () => existsSync(dataFolder());

export const noPrivateRedis = () =>
  new RedisFault(
    "This user has no private Redis, so there is no queue here to look at.",
    "Name the Redis with --redis, or run 'optocam sync' first.",
  );

async function connectOrStart(onRepair: (what: string) => void): Promise<RedisConnection> {
  const began = performance.now();
  try {
    return await connect(privateSocket());
  } catch (error) {
    // A slow failure means that the server is frozen, and starting another would not help.
    if (performance.now() - began > WAIT_MS / 2) throw error;
    return withLock("starting the private Redis", WAIT_MS, () => start(onRepair));
  }
}

/** Connects to the private server, restarting it if need be. Only with `create` is a first one made. */
export async function connectPrivate(
  create: boolean,
  onRepair: (what: string) => void,
): Promise<RedisConnection> {
  if (!create && !hasPrivateRedis()) throw noPrivateRedis();
  const connection = await connectOrStart(onRepair);
  // Redis exits when it cannot append, and a full card is just when sync and prune must work.
  const isFull = spaceOf(statePath()).free_bytes < LEAST_FREE_BYTES;
  if (isFull) {
    onRepair(
      `The disk of ${statePath()} is nearly full, so the queue is kept in memory only. See: optocam prune`,
    );
  }
  await connection.call("CONFIG", "SET", "appendonly", isFull ? "no" : "yes");
  return connection;
}

/** Returns once the server has exited. False if none ran. */
export async function stopPrivate(): Promise<boolean> {
  const pid = privatePid();
  if (!pid) return false;
  const hasExited = () => {
    if (privatePid() !== pid) return true;
    // Redis ignores the signal while it starts a new append-only file, so each look sends it again.
    unless(["ESRCH"], () => process.kill(pid, "SIGTERM"));
    return false;
  };
  if (await poll(hasExited, { everyMs: 10, forMs: WAIT_MS })) return true;
  throw new Failure("failed", `The private Redis (process ${pid}) did not stop.`, {
    hint: `See ${logPath()}.`,
  });
}
