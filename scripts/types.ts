// Writes the library's type declarations to dist/types. Run it after scripts/build.ts, which empties dist/.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";

const root = join(import.meta.dirname, "..");
const types = join(root, "dist/types");

const tsc = join(root, "node_modules/typescript/bin/tsc");
execFileSync(process.execPath, [tsc, "--project", join(root, "tsconfig.types.json")], { stdio: [0, 2, 2] });
const emitted = readdirSync(types, { recursive: true, encoding: "utf8" })
  .filter((name) => name.endsWith(".d.ts"))
  .map((name) => join(types, name));

const reached = new Set<string>();

/** Follows a declaration's imports. Bundled packages are not installed, so a user's compiler would not find them. */
function follow(file: string, importers: string[]): void {
  if (reached.has(file)) return;
  reached.add(file);
  const chain = [...importers, relative(types, file)];
  const imports = readFileSync(file, "utf8").matchAll(
    /(?:^import |^(?:import|export) .* from |import\()"([^"]+)"/gm,
  );
  for (const [, path = ""] of imports) {
    if (path.startsWith(".")) follow(join(dirname(file), path.replace(/\.[jt]s$/, ".d.ts")), chain);
    else if (!path.startsWith("node:"))
      throw new Error(
        `The library's types need the package ${path}: ${chain.join(" > ")}. Move the export that leads there, or mark it @internal.`,
      );
  }
}

for (const file of emitted) if (/^[^/]+\/index\.d\.ts$/.test(relative(types, file))) follow(file, []);
for (const file of emitted) if (!reached.has(file)) rmSync(file);
// The bundle is CommonJS, and TypeScript lets `require` use the declarations only if they are too.
writeFileSync(join(types, "package.json"), '{ "type": "commonjs" }\n');
