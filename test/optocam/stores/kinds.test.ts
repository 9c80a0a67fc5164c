// Adding a kind of store takes a folder, a row in kinds.ts, a contract suite and docs. This notices one that is missing.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { STORE_KINDS } from "../../../src/optocam/stores/kinds.ts";
import { ROOT } from "../../support/sandbox.ts";

const SOURCE = join(ROOT, "src/optocam/stores");
const SHARED_FOLDERS = ["http", "remote"];

it("lists each store's folder in kinds.ts", () => {
  const folders = readdirSync(SOURCE).filter(
    (name) => !name.endsWith(".ts") && !SHARED_FOLDERS.includes(name),
  );
  expect(STORE_KINDS.map(({ name }) => name.toLowerCase()).sort()).toEqual(folders.sort());
});

it.each(STORE_KINDS)("runs the contract suite on $name", ({ name }) => {
  const suites = ["contract.test.ts", "contract.integration.test.ts"]
    .map((file) => join(import.meta.dirname, name.toLowerCase(), file))
    .filter((path) => existsSync(path));
  expect(suites.map((path) => readFileSync(path, "utf8")).join()).toContain("storeContract({");
});

it.each(STORE_KINDS)("has a section on $name in docs/optocam-stores.md", ({ name }) => {
  expect(readFileSync(join(ROOT, "docs/optocam-stores.md"), "utf8").split("\n")).toContain(`## ${name}`);
});
