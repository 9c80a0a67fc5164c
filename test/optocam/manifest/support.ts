import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { Sandbox } from "../../support/sandbox.ts";
import type { Rig } from "../rig.ts";

export const PRUNE = ["prune", "--keep", "0", "--same-disk", "--yes"];

/** The paths of the manifest's pieces, the oldest first. */
export function piecesOf({ store }: Rig): string[] {
  const folder = join(store, "cam/.optocam-manifest");
  return readdirSync(folder)
    .sort()
    .map((name) => join(folder, name));
}

export const recordsIn = (piece: string) =>
  gunzipSync(readFileSync(piece))
    .toString()
    .trim()
    .split("\n")
    .slice(1)
    .map((line) => JSON.parse(line));

/** A machine that has the store's settings and nothing else. */
export function laptopOf(rig: Rig) {
  const box = new Sandbox();
  for (const [name, value] of Object.entries(rig.env))
    if (/^(OPTOCAM_TO|AWS_)/.test(name)) box.env[name] = value;
  const json = async (...args: string[]) => (await box.run(["optocam", ...args, "--json"])).json;
  return Object.assign(box, { json });
}

/** Runs a command with Redis and without the store. */
export async function withoutStore(rig: Rig, ...args: string[]) {
  const { OPTOCAM_TO } = rig.env;
  delete rig.env.OPTOCAM_TO;
  return rig.json(...args).finally(() => Object.assign(rig.env, { OPTOCAM_TO }));
}

export const keysOf = ({ images }: { images: { key: string }[] }) => images.map(({ key }) => key).sort();
