// Bundles the commands and the library into dist/, and writes the man pages. scripts/types.ts adds the types.
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire, register } from "node:module";
import { join } from "node:path";
import { build, type Plugin } from "rolldown";
import license, { type Dependency } from "rollup-plugin-license";
import { writeManPages } from "./man.ts";

const root = join(import.meta.dirname, "..");
const dist = join(root, "dist");
const manifestPath = join(root, "package.json");
const manifest = JSON.parse(readFileSync(manifestPath, "utf8"));

/** What the files in bin/ start, through src/launch.ts. */
const PROGRAMS = {
  dspi: "src/dspi/main.ts",
  "dspi-owner": "src/dspi/owner/main.ts",
  optocam: "src/optocam/main.ts",
};
/** What other programs import. `exports` in package.json names the same files. */
const LIBRARIES = {
  "dspi-library": "src/dspi/index.ts",
  "optocam-library": "src/optocam/index.ts",
};

/**
 * The serial binding's JavaScript is bundled, which saves each new owner a fifth of its start-up. One file of it
 * finds the native code by its own location, so that file is loaded from the installed package.
 */
const nativeSerialLoader: Plugin = {
  name: "native serial loader",
  resolveId: {
    filter: { id: /^\.\/serialport-bindings$/ },
    handler: () => ({ id: "@serialport/bindings-cpp/dist/serialport-bindings.js", external: true }),
  },
};

/** The notice of each package that a bundle holds. */
const licenses = new Set<string>();

/**
 * Makes a CommonJS bundle, which starts faster than ES modules. Each dynamic import becomes a chunk that loads
 * only when it is used. Gives the file name of each entry's first chunk.
 */
async function bundle(input: Record<string, string>): Promise<Record<string, string>> {
  const { output } = await build({
    cwd: root,
    input,
    // A program's first file may hold and export the code that its chunks share. A library exports only its API.
    preserveEntrySignatures: input === LIBRARIES ? "exports-only" : "allow-extension",
    // An import that is dynamic for the command's sake may be a static one elsewhere in the library.
    checks: { ineffectiveDynamicImport: false },
    platform: "node",
    transform: { target: "node20.19" },
    moduleTypes: { ".lua": "text" },
    // These have native code, and are not bundled. The last two are optional helpers that ssh2 does without.
    external: ["serialport", "usb", "cpu-features", /sshcrypto\.node$/],
    // Libraries pin different versions of `debug`. With a single copy, core/silence-debug.ts reaches them all.
    resolve: { alias: { debug: createRequire(manifestPath).resolve("debug") } },
    plugins: [
      nativeSerialLoader,
      (license as unknown as (options: object) => Plugin)({
        thirdParty(bundled: Dependency[]) {
          for (const dependency of bundled) licenses.add(dependency.text());
        },
      }),
    ],
    output: {
      dir: dist,
      format: "cjs",
      // The code cache goes by file name, so a name must change whenever the content does.
      entryFileNames: "[name]-[hash].chunk.cjs",
      chunkFileNames: "[name]-[hash].chunk.cjs",
      dynamicImportInCjs: false,
      comments: false,
    },
  });
  return Object.fromEntries(
    output.flatMap((chunk) =>
      chunk.type === "chunk" && chunk.isEntry ? [[chunk.name, chunk.fileName]] : [],
    ),
  );
}

/** Writes the files with fixed names, which lead to the chunks. */
async function writeEntryFiles(entryChunks: Record<string, string>): Promise<void> {
  await build({
    input: join(root, "src/launch.ts"),
    platform: "node",
    transform: { define: { ENTRY_CHUNKS: JSON.stringify(entryChunks) } },
    output: { file: join(dist, "launch.cjs"), format: "cjs", comments: false },
  });
  // One file serves both `import` and `require`, so a program that uses both has a single `Failure` class.
  for (const name of Object.keys(LIBRARIES))
    writeFileSync(join(dist, `${name}.cjs`), `module.exports = require("./${entryChunks[name]}");\n`);
}

async function updateManPages(): Promise<void> {
  register("./lua-as-text.js", import.meta.url);
  const { dspi } = await import("../src/dspi/commands/index.ts");
  const { optocam } = await import("../src/optocam/commands/index.ts");
  const man = (await writeManPages([dspi, optocam], join(root, "man"))).sort().map((name) => `man/${name}`);
  // npm installs only the man pages that package.json names one by one.
  if (`${manifest.man}` !== `${man}`)
    writeFileSync(manifestPath, `${JSON.stringify({ ...manifest, man }, null, 2)}\n`);
}

rmSync(dist, { recursive: true, force: true });
// Each program has a bundle of its own. Sharing code with the others would split its start over many more files.
const inputs = [...Object.entries(PROGRAMS).map(([name, path]) => ({ [name]: path })), LIBRARIES];
await writeEntryFiles(Object.assign({}, ...(await Promise.all(inputs.map(bundle)))));
writeFileSync(join(dist, "LICENSES.txt"), [...licenses].sort().join("\n\n---\n\n"));
await updateManPages();
