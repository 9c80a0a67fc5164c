// Loads the bundle through V8's code cache, which halves start-up: Node 20 has no compile cache of its own.
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { Script } from "node:vm";
import { crc32 } from "node:zlib";

/** The first chunk of each tool. The build fills it in. */
declare const ENTRY_CHUNKS: Record<string, string>;

const STALE_AFTER_MS = 30 * 24 * 3600 * 1000;

const CHECKSUM_SIZE = 4;

function attempt<T>(step: () => T): T | undefined {
  try {
    return step();
  } catch {
    // The cache only saves time: a read-only or full disk is no reason to fail.
    return undefined;
  }
}

/** Cached code is run, so a folder that belongs to someone else (as under `sudo -E`) is left alone. */
function isOurs(path: string): boolean {
  const stats = statSync(path, { throwIfNoEntry: false });
  return stats ? stats.uid === process.geteuid?.() : isOurs(dirname(path));
}

function findCacheFolder(): string | undefined {
  const cacheHome = process.env.XDG_CACHE_HOME || (process.env.HOME && `${process.env.HOME}/.cache`);
  const folder = `${cacheHome}/dspi-optocam/${process.version}-${process.arch}`;
  return cacheHome?.startsWith("/") && attempt(() => isOurs(folder)) ? folder : undefined;
}

const cacheFolder = findCacheFolder();
const compiled = new Map<string, Script>();
let isCacheIncomplete = false;
const loaded = new Map<string, { exports: unknown }>();

function saveCache(folder: string, marker: string): void {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  for (const path of readdirSync(folder).map((name) => `${folder}/${name}`)) {
    attempt(() => Date.now() - statSync(path).mtimeMs > STALE_AFTER_MS && rmSync(path));
  }
  for (const [path, script] of compiled) {
    const code = script.createCachedData();
    const checksum = Buffer.alloc(CHECKSUM_SIZE);
    checksum.writeUInt32LE(crc32(code));
    writeFileSync(`${path}.${process.pid}`, Buffer.concat([code, checksum]));
    renameSync(`${path}.${process.pid}`, path);
  }
  writeFileSync(marker, "");
}

/** V8 checks only a cache's header, and crashes on damage further in, such as a bad sector or a power cut leaves. */
function readCache(path: string): Buffer | undefined {
  const file = readFileSync(path);
  const code = file.subarray(0, -CHECKSUM_SIZE);
  return crc32(code) === file.readUInt32LE(code.length) ? code : undefined;
}

function compile(name: string): Script {
  const filename = `${__dirname}/${name}`;
  // A chunk's name holds a hash of its content, so the name alone identifies its cache.
  const cachePath = cacheFolder && `${cacheFolder}/${name}`;
  const cachedData = cachePath ? attempt(() => readCache(cachePath)) : undefined;
  const source = `(function(exports,require,module,__filename,__dirname){${readFileSync(filename)}\n})`;
  const script = new Script(source, { filename, cachedData });
  if (cachePath) compiled.set(cachePath, script);
  isCacheIncomplete ||= !cachedData || script.cachedDataRejected === true;
  return script;
}

/** The `require` that chunks get. They all lie in this folder, so Node's slower search is left for packages. */
function load(id: string): unknown {
  if (!id.startsWith("./")) return process.getBuiltinModule(id) ?? require(id);
  let chunk = loaded.get(id);
  if (!chunk) {
    chunk = { exports: {} };
    loaded.set(id, chunk);
    compile(id.slice(2)).runInThisContext()(chunk.exports, load, chunk, __filename, __dirname);
  }
  return chunk.exports;
}

load.resolve = require.resolve;

export function launch(tool: string): void {
  // A cache holds only the functions that have run, so it is saved on the way out, and again after each new command.
  const marker = `${cacheFolder}/${ENTRY_CHUNKS[tool]}.${/^[a-z-]{1,20}$/.exec(process.argv[2] ?? "")}`;
  process.once("exit", (code) => {
    if (cacheFolder && (isCacheIncomplete || (code === 0 && !existsSync(marker))))
      attempt(() => saveCache(cacheFolder, marker));
  });
  (load(`./${ENTRY_CHUNKS[tool]}`) as { main(): void }).main();
}
