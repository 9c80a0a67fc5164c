import { cpSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { uniformFloat64 } from "pure-rand/distribution/uniformFloat64";
import { xoroshiro128plus } from "pure-rand/generator/xoroshiro128plus";
import { ROOT, type Sandbox } from "./sandbox.ts";

/** `npm run soak` runs the campaigns at full size. SEED picks another run, or repeats one. */
export const IS_SOAK = process.env.SOAK === "1";
export const SEED = Number(process.env.SEED ?? 1);
export const CAMPAIGN_TIMEOUT_MS = IS_SOAK ? 3_600_000 : 180_000;

export function seededRandom(seed: number) {
  const generator = xoroshiro128plus(seed);
  // The first numbers of nearby seeds are alike.
  generator.jump();
  const roll = () => uniformFloat64(generator);
  return {
    chance: (share: number) => roll() < share,
    between: (low: number, high: number) => low + Math.floor(roll() * (high - low + 1)),
    pick: <Item>(items: readonly Item[]) => items[Math.floor(roll() * items.length)],
  };
}

/** Makes the sandbox run a copy of the built commands with a safeguard removed, to show that a campaign notices. */
export function cutFromBuild(sandbox: Sandbox, edits: [search: string, replacement: string][]): void {
  for (const part of ["bin", "dist"])
    cpSync(join(ROOT, part), sandbox.path("mutant", part), { recursive: true });
  symlinkSync(join(ROOT, "node_modules"), sandbox.path("mutant/node_modules"));
  const chunks = readdirSync(sandbox.path("mutant/dist"))
    .filter((name) => name.endsWith(".cjs"))
    .map((name) => sandbox.path("mutant/dist", name));
  for (const [search, replacement] of edits) {
    const found = chunks.filter((chunk) => readFileSync(chunk, "utf8").includes(search));
    if (found.length === 0) throw new Error(`The build no longer contains: ${search}`);
    for (const chunk of found)
      writeFileSync(
        chunk,
        readFileSync(chunk, "utf8").replaceAll(search, () => replacement),
      );
  }
  sandbox.env.PATH = `${sandbox.path("mutant/bin")}:${sandbox.env.PATH}`;
  // The code cache goes by file name, and would bring the original back.
  sandbox.env.XDG_CACHE_HOME = sandbox.path("mutant/cache");
}
