// Imports point one way. docs/architecture.md says what each layer is for.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, normalize } from "node:path";
import { expect, it } from "vitest";
import { ROOT } from "./support/sandbox.ts";

/** Each tool's layers, from the top. A file may import from its own row and from those below it. */
const LAYERS = [
  [
    "dspi/main.ts dspi/owner/main.ts dspi/commands/",
    "dspi/http/ dspi/burst/ dspi/doctor/ dspi/monitor/ dspi/capture/",
    "cli/",
    "dspi/index.ts dspi/library/",
    "dspi/presets/ dspi/eq/ dspi/settings/",
    "dspi/owner/",
    "dspi/device/",
    "dspi/sim/",
    "dspi/link/",
    "dspi/protocol/",
    "core/",
  ],
  [
    "optocam/main.ts optocam/commands/",
    "cli/",
    "optocam/index.ts optocam/library/",
    "optocam/maintenance/",
    "optocam/worker/",
    "optocam/manifest/",
    "optocam/queue/ optocam/sources/",
    "optocam/photos/ optocam/stores/",
    "optocam/local/ optocam/ssh/",
    "core/",
  ],
  ["launch.ts", "core/"],
];

const SRC = join(ROOT, "src");
const files = readdirSync(SRC, { recursive: true, encoding: "utf8" }).filter((file) => file.endsWith(".ts"));
const imports = new Map(
  files.map((file) => {
    const paths = readFileSync(join(SRC, file), "utf8").matchAll(/(?:from |import\()"(\.[^"]*\.ts)"/g);
    return [file, [...paths].map(([, path]) => normalize(join(dirname(file), path)))];
  }),
);

const rowOf = (rows: string[], file: string) =>
  rows.findIndex((row) => row.split(" ").some((start) => file.startsWith(start)));

it("puts every file in a layer, and lets it import from none above", () => {
  const breaches = [...imports].flatMap(([file, imported]) => {
    const rows = LAYERS.find((candidate) => rowOf(candidate, file) >= 0);
    if (!rows) return `${file} is in no layer`;
    return imported
      .filter((other) => rowOf(rows, other) < rowOf(rows, file))
      .map((other) => `${file} imports ${other}`);
  });
  expect(breaches).toEqual([]);
});

it("has no imports that run in a circle", () => {
  const circles: string[] = [];
  const visited = new Set<string>();
  const visit = (file: string, path: string[]) => {
    if (path.includes(file)) circles.push([...path.slice(path.indexOf(file)), file].join(" > "));
    if (visited.has(file)) return;
    visited.add(file);
    for (const other of imports.get(file) ?? []) visit(other, [...path, file]);
  };
  for (const file of files) visit(file, []);
  expect(circles).toEqual([]);
});
