import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { register } from "node:module";
import { join } from "node:path";
import { build, type Plugin } from "rolldown";
import license from "rollup-plugin-license";
import { dspi } from "../src/dspi/commands/index.ts";
import { writeManPages } from "./man.ts";

const root = join(import.meta.dirname, "..");
const dist = join(root, "dist");

/** Changes phrases in a library as it is bundled. The build fails if an update has removed one. */
const patch = (file: RegExp, edits: Record<string, string>): Plugin => ({
  name: `patch ${file}`,
  load: {
    filter: { id: file },
    handler: (id) =>
      Object.entries(edits).reduce(
        (source, [phrase, replacement]) => {
          if (!source.includes(phrase)) throw new Error(`${id} no longer contains ${phrase}`);
          return source.replaceAll(phrase, replacement);
        },
        readFileSync(id, "utf8"),
      ),
  },
});

/** Has these libraries load these parts of Node only when they first call one of their functions. */
const loadedWhenCalled = (importers: RegExp, builtins: RegExp): Plugin => ({
  name: "loaded when called",
  resolveId: {
    filter: { id: builtins },
    handler: (id, importer) => (importers.test(importer ?? "") ? `\0lazy ${id}` : null),
  },
  load: {
    filter: { id: /^\0lazy / },
    handler: (id) => `const real = () => process.getBuiltinModule("${id.split(" ")[1]}");
      module.exports = new Proxy((...args) => real()(...args), { get: (_, name) => (...args) => real()[name](...args) });`,
  },
});

/** Under DEBUG=*, ioredis would print the Redis password through this library. Loading it also costs 1 ms. */
const withoutDebug: Plugin = {
  name: "without debug",
  resolveId: { filter: { id: /^debug$/ }, handler: () => "\0no debug" },
  load: {
    filter: { id: /^\0no debug$/ },
    handler: () => "(module.exports = () => () => {}).default = module.exports;",
  },
};

rmSync(dist, { recursive: true, force: true });
// CommonJS starts faster than ES modules. Each dynamic import becomes a file that loads only when used.
const { output } = await build({
  input: {
    dspi: join(root, "src/dspi/main.ts"),
    optocam: join(root, "src/optocam/main.ts"),
    ...(existsSync(join(root, "src/dspi/owner/main.ts")) && {
      "dspi-owner": join(root, "src/dspi/owner/main.ts"),
    }),
  },
  moduleTypes: { ".lua": "text" },
  platform: "node",
  transform: { target: "node20.19" },
  // Packages with native code stay in node_modules.
  external: ["serialport", "usb"],
  plugins: [
    withoutDebug,
    // Together these would be a tenth of a short command's time, for features that it does not use.
    loadedWhenCalled(
      /node_modules\/(commander|ioredis|redis-errors)\//,
      /^(node:)?(child_process|tls|dns|assert)$/,
    ),
    // Bundling the binding's JavaScript saves a new owner 15 ms. Its native part stays in node_modules.
    patch(/bindings-cpp\/dist\/serialport-bindings\.js$/, {
      __dirname: 'require.resolve("@serialport/bindings-cpp"), ".."',
    }),
    // Adding a thousand methods to a prototype one by one takes V8 8 ms. Inheriting them all at once does not.
    patch(/ioredis\/built\/utils\/Commander\.js$/, {
      "commands.forEach(": "const methods = Object.create(null); commands.forEach(",
      "Commander.prototype[commandName": "methods[commandName",
      "Commander.prototype.call =":
        "Object.setPrototypeOf(Commander.prototype, Object.setPrototypeOf(methods, Object.prototype)); $&",
    }),
    (license as unknown as (options: object) => Plugin)({
      thirdParty: { output: join(dist, "LICENSES.txt") },
    }),
  ],
  output: {
    dir: dist,
    format: "cjs",
    entryFileNames: "[name]-[hash].chunk",
    chunkFileNames: "[name]-[hash].chunk",
    dynamicImportInCjs: false,
    comments: false,
  },
});
const entries = output.flatMap((chunk) =>
  chunk.type === "chunk" && chunk.isEntry ? [[chunk.name, chunk.fileName]] : [],
);
await build({
  input: join(root, "src/launch.ts"),
  platform: "node",
  transform: { define: { ENTRY_CHUNKS: JSON.stringify(Object.fromEntries(entries)) } },
  output: { file: join(dist, "launch.cjs"), format: "cjs", comments: false },
});

register("./lua-as-text.js", import.meta.url);
const { optocam } = await import("../src/optocam/commands/index.ts");
// npm installs only the man pages that package.json names one by one.
const man = (await writeManPages([dspi, optocam], join(root, "man"))).sort().map((name) => `man/${name}`);
const manifestPath = join(root, "package.json");
const manifest = JSON.parse(readFileSync(manifestPath, "utf8"));
if (`${manifest.man}` !== `${man}`)
  writeFileSync(manifestPath, `${JSON.stringify({ ...manifest, man }, null, 2)}\n`);
