// Checks the camera's record against the store's files and Redis's append-only file.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { piecesOf, recordsIn } from "../manifest/support.ts";
import { contents, QUEUE } from "../rig.ts";
import type { Shot } from "./camera.ts";
import { BLOCKED, DAMAGED, type Environment } from "./environment.ts";

/** Every value that was ever put in one of the queue's hashes, in order. */
function* writesTo(hash: string, environment: Environment): Generator<[name: string, value: any]> {
  const pattern = new RegExp(`HSET\r\n.*\r\n\\{${QUEUE}\\}:${hash}\r\n.*\r\n(.*)\r\n.*\r\n(.*)\r\n`, "g");
  for (const [, id, json] of readFileSync(environment.appendOnlyFile(), "latin1").matchAll(pattern))
    yield [id.replace(/^cam-\w+\//, ""), JSON.parse(json)];
}

const isBlocked = ({ name }: Pick<Shot, "name">) => name.startsWith(`${BLOCKED}/`);

export function* auditStore(environment: Environment): Generator<string> {
  const { shots } = environment.camera;
  const byHash = new Map(shots.map((shot) => [shot.sha256, shot]));
  const copies = new Map<Shot, number>();
  for (const [path, hash] of Object.entries(contents(environment.store))) {
    const file = path.replace(/^cam\//, "");
    // Markers and manifests stay in the store. Temporary files must not.
    if (
      /^\.optocam-(manifest\/|(?!tmp)[^/]*$)/.test(file) ||
      file === BLOCKED ||
      environment.corrupted.has(file)
    )
      continue;
    const name = file.replace(/-([0-9a-f]+)\./, (all, suffix) => (hash.startsWith(suffix) ? "." : all));
    const shot = byHash.get(hash);
    if (shot?.name === name) copies.set(shot, (copies.get(shot) ?? 0) + 1);
    else {
      const bytes = readFileSync(join(environment.store, path));
      const isPart = (shot: Shot) => shot.caughtByJump?.subarray(0, bytes.length).equals(bytes);
      if (!shots.some((shot) => shot.name === name && isPart(shot))) yield `${path} is no photo of that name`;
    }
  }
  for (const shot of shots) {
    const count = copies.get(shot) ?? 0;
    if (count > 1) yield `${shot.name} is stored ${count} times`;
    if (count === 0 && !shot.isDeleted && !isBlocked(shot)) yield `${shot.name} (${shot.sha256}) is lost`;
  }
}

export function* auditIndex(environment: Environment): Generator<string> {
  const order = new Map(environment.camera.shots.map(({ sha256 }, index) => [sha256, index]));
  const newest = new Map<string, number>();
  for (const [name, { sha256, version }] of writesTo("index", environment)) {
    const index = order.get(sha256);
    // Version 0 is what a repair found in the store alone, with nothing to say how old it is.
    if (index === undefined || version === 0) continue;
    if (index < (newest.get(name) ?? 0)) yield `an older ${name} became current`;
    newest.set(name, index);
  }
  if (newest.size === 0) yield "the append-only file shows no index";
}

/** The manifest names each photo that Redis knows to be stored, and nothing that the camera did not send. */
export async function auditManifest(environment: Environment): Promise<string[]> {
  const { db, corrupted } = environment;
  const stored = contents(environment.store);
  const records = piecesOf(environment).flatMap(recordsIn);
  const listed = new Set(records.map(({ key }) => key));
  const known = await db.hkeys(`{${QUEUE}}:objects:${await db.hget(`{${QUEUE}}:meta`, "store")}`);
  return [
    ...(known.length === 0 ? ["Redis knows of no stored photo"] : []),
    ...known.filter((key) => !listed.has(key)).map((key) => `${key} is not in the manifest`),
    ...records
      .filter(({ key, sha256 }) => stored[key] !== sha256 && !corrupted.has(key.replace(/^cam\//, "")))
      .map(({ key }) => `the manifest is wrong about ${key}`),
  ];
}

export async function auditDeadLetters(environment: Environment): Promise<string[]> {
  const isExpected = (name: string, reason: string) =>
    isBlocked({ name })
      ? /refused.*ENOTDIR|a file has the name blocked|answered 40\d.* cam\/blocked/.test(reason)
      : (/^outside-/.test(name) && /outside/.test(reason)) ||
        (name.startsWith(DAMAGED) && /EIO/.test(reason));
  const dead = await environment.db.hkeys(`{${QUEUE}}:dead`);
  return [
    ...[...writesTo("dead", environment)]
      .filter(([name, { reason }]) => !isExpected(name, reason))
      .map(([name, { reason }]) => `${name} became a dead letter for: ${reason}`),
    ...environment.camera.shots
      .filter((shot) => isBlocked(shot) && !dead.some((id) => id.endsWith(`/${shot.name}`)))
      .map(({ name }) => `${name} is neither stored nor a dead letter`),
  ];
}

/** After a last `prune --keep 0`, the card holds what the store would not take and nothing else. */
export function* auditCard(environment: Environment): Generator<string> {
  const left = contents(environment.folder);
  for (const shot of environment.camera.shots.filter(isBlocked)) {
    if (left[shot.name] !== shot.sha256) yield `prune removed the only copy of ${shot.name}`;
  }
  for (const name of Object.keys(left)) if (!isBlocked({ name })) yield `prune never removed ${name}`;
}
