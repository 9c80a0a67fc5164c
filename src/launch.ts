// Loads a command's chunks through V8's code cache, which halves its start-up time. Node 20 has no such cache of
// its own. The cache is in ~/.cache/dspi-optocam and may be deleted at any time. The library does not use it.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { Script } from "node:vm";
import { crc32 } from "node:zlib";
import { writeFileAtomic } from "./core/atomic-write.ts";

/** The file name of each program's first chunk. The build fills it in. */
declare const ENTRY_CHUNKS: Record<string, string>;

const STALE_AFTER_MS = 30 * 24 * 3600 * 1000;
const CHECKSUM_SIZE = 4;

/** The cache only saves time, so a read-only or full disk is no reason to fail. */
function ignoringErrors<T>(step: () => T): T | undefined {
  try {
    return step();
  } catch {
    return undefined;
  }
}

/** Cached code gets run, so we never use a folder that belongs to someone else, as happens under `sudo -E`. */
function isOurs(path: string): boolean {
  const stats = statSync(path, { throwIfNoEntry: false });
  return stats ? stats.uid === process.geteuid?.() : isOurs(dirname(path));
}

function findCacheFolder(): string | undefined {
  const cacheHome = process.env.XDG_CACHE_HOME || (process.env.HOME && `${process.env.HOME}/.cache`);
  const folder = `${cacheHome}/dspi-optocam/${process.version}-${process.arch}`;
  return cacheHome?.startsWith("/") && ignoringErrors(() => isOurs(folder)) ? folder : undefined;
}

/** V8 checks only a cache's header, and crashes on damage further in. So each file ends with a checksum. */
function readCachedCode(path: string): Buffer | undefined {
  const file = readFileSync(path);
  const code = file.subarray(0, -CHECKSUM_SIZE);
  return crc32(code) === file.readUInt32LE(code.length) ? code : undefined;
}

function writeCachedCode(path: string, code: Buffer): void {
  const checksum = Buffer.alloc(CHECKSUM_SIZE);
  checksum.writeUInt32LE(crc32(code));
  writeFileAtomic(path, Buffer.concat([code, checksum]), { flush: false });
}

interface Entry {
  main(): void;
  withDefaultFlags?: (<T>(compile: () => T) => T) | undefined;
}

interface Chunk {
  script: Script;
  module: { exports: unknown };
  wasCached: boolean;
}

/** Loads chunks as `require` would. A chunk's name holds a hash of its content, so it also names its cache. */
class ChunkLoader {
  /** Set where the program changes V8's flags. See cli/heap.ts. */
  withDefaultFlags: Entry["withDefaultFlags"];
  readonly chunks = new Map<string, Chunk>();

  constructor(private readonly cacheFolder: string | undefined) {}

  readonly require = (id: string): unknown => {
    if (!id.startsWith("./")) return process.getBuiltinModule(id) ?? require(id);
    const name = id.slice("./".length);
    return (this.chunks.get(name) ?? this.load(name)).module.exports;
  };

  private load(name: string): Chunk {
    const filename = `${__dirname}/${name}`;
    const { cacheFolder } = this;
    const cachedData = cacheFolder
      ? ignoringErrors(() => readCachedCode(`${cacheFolder}/${name}`))
      : undefined;
    const source = `(function(exports,require,module,__filename,__dirname){${readFileSync(filename, "utf8")}\n})`;
    const compile = () => new Script(source, { filename, cachedData });
    const script = this.withDefaultFlags?.(compile) ?? compile();
    const chunk = { script, module: { exports: {} }, wasCached: script.cachedDataRejected === false };
    this.chunks.set(name, chunk);
    script.runInThisContext()(chunk.module.exports, this.require, chunk.module, filename, __dirname);
    return chunk;
  }
}

/**
 * V8 caches only the functions that have run. So the cache is saved as the process exits, and saved again the
 * first time that each subcommand succeeds. An empty marker file records that it has.
 */
function updateCache(folder: string, chunks: Map<string, Chunk>, marker: string, exitCode: number): void {
  const isComplete = [...chunks.values()].every(({ wasCached }) => wasCached);
  if (isComplete && (exitCode !== 0 || existsSync(`${folder}/${marker}`))) return;
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  for (const path of readdirSync(folder).map((name) => `${folder}/${name}`))
    ignoringErrors(() => Date.now() - statSync(path).mtimeMs > STALE_AFTER_MS && rmSync(path));
  for (const [name, { script }] of chunks) writeCachedCode(`${folder}/${name}`, script.createCachedData());
  writeFileSync(`${folder}/${marker}`, "");
}

export function launch(program: string): void {
  const folder = findCacheFolder();
  const loader = new ChunkLoader(folder);
  const subcommand = /^[a-z-]{1,20}$/.exec(process.argv[2] ?? "")?.[0] ?? "none";
  const marker = `${ENTRY_CHUNKS[program]}.${subcommand}`;
  if (folder)
    process.once("exit", (code) => ignoringErrors(() => updateCache(folder, loader.chunks, marker, code)));
  const entry = loader.require(`./${ENTRY_CHUNKS[program]}`) as Entry;
  loader.withDefaultFlags = entry.withDefaultFlags;
  entry.main();
}
