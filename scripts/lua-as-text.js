// A Node module hook: importing a .lua file gives its text, as it does in the bundler and in vitest.
import { readFileSync } from "node:fs";

export function load(url, context, nextLoad) {
  if (!url.endsWith(".lua")) return nextLoad(url, context);
  const source = `export default ${JSON.stringify(readFileSync(new URL(url), "utf8"))};`;
  return { format: "module", source, shortCircuit: true };
}
