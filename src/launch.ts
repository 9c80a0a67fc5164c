// The bundle's entry point. It loads the rest through V8's code cache, which halves start-up:
// Node 20 has no compile cache of its own.
import * as fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { Script } from "node:vm";

const cacheHome = process.env.XDG_CACHE_HOME || (process.env.HOME && join(process.env.HOME, ".cache"));
const cacheFolder = cacheHome && join(cacheHome, "dspi-optocam", `${process.version}-${process.arch}`);
const STALE_AFTER_MS = 30 * 24 * 3600 * 1000;

const uncached = new Map<string, Script>();

/** Cached code is run, so a folder that belongs to someone else (as under `sudo -E`) is left alone. */
function isOurs(path: string): boolean {
  const stats = fs.statSync(path, { throwIfNoEntry: false });
  return stats ? stats.uid === process.geteuid?.() : isOurs(dirname(path));
}

function attempt<T>(step: () => T): T | undefined {
  try {
    return step();
  } catch {
    // The cache only saves time: a read-only or full disk is no reason to fail.
    return undefined;
  }
}

function saveCache(folder: string): void {
  fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
  for (const name of fs.readdirSync(folder)) {
    const path = join(folder, name);
    attempt(() => Date.now() - fs.statSync(path).mtimeMs > STALE_AFTER_MS && fs.rmSync(path));
  }
  for (const [path, script] of uncached) {
    // V8 does not notice a damaged cache, so it must be whole even after a power cut.
    fs.writeFileSync(`${path}.${process.pid}`, script.createCachedData(), { flush: true });
    fs.renameSync(`${path}.${process.pid}`, path);
  }
}

const folder = cacheFolder && attempt(() => isOurs(cacheFolder)) ? cacheFolder : undefined;

require.extensions[".chunk"] = (chunk, filename) => {
  // A chunk's name holds a hash of its content, so the name alone identifies its cache.
  const cachePath = folder && join(folder, basename(filename));
  const cachedData = cachePath ? attempt(() => fs.readFileSync(cachePath)) : undefined;
  const source = `(function(exports,require,module,__filename,__dirname){${fs.readFileSync(filename, "utf8")}\n})`;
  const script = new Script(source, { filename, cachedData });
  if (cachePath && (!cachedData || script.cachedDataRejected)) uncached.set(cachePath, script);
  script.runInThisContext()(chunk.exports, require, chunk, filename, dirname(filename));
};

// Saved on the way out, to include the functions that were compiled along the way.
process.once("exit", () => folder && uncached.size > 0 && attempt(() => saveCache(folder)));

export const dspi = async () => (await import("./dspi/main.ts")).main();
export const optocam = async () => (await import("./optocam/main.ts")).main();
