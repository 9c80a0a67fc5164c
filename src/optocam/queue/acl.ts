// Redis ACL rules that keep a camera to its own keys, or an onlooker to reading.
import { type Camera, cameraLabel } from "../local/camera.ts";
import { escapeGlob, KEY_NAMES, keyOf, keyPrefix, SHARED_KEYS, storedName } from "./keys.ts";
import { streamOf } from "./own-stream.ts";
import type { Queue } from "./script.ts";

/** So that the rules also narrow a user that exists. They leave its password alone. */
const RESET = "resetkeys resetchannels -@all";

/** Redis holds the commands inside a script to the same rules, so EVAL gives no more than the rest. */
const COMMON = "-@dangerous +eval +evalsha +time +info +ping +select +asking +cluster|slots";

/** Each of these names its keys. SCAN, RANDOMKEY and the like would show the names of others. */
const KEY_COMMANDS = "+@string +@hash +@set +@sortedset +@stream +del +unlink +exists +rename +pexpire +pttl";

/** A rule cannot hold a space. `?` stands for one byte. */
const literal = (text: string) =>
  escapeGlob(text).replace(/[^!-~]|["']/gu, (character) => "?".repeat(Buffer.byteLength(character)));

const keysOf = (stream: string) => [literal(stream), `${literal(keyPrefix(stream))}*`];

/**
 * The first camera's keys begin as the shared ones do and, if the stream's name has a hash tag, as the other cameras'
 * do, which go on with a hexadecimal ID. All of those go on with 0-9 or a-f, so its own that do are named one by one.
 */
function firstCameraKeys(stream: string): string[] {
  const names = KEY_NAMES.filter((name) => name !== "stream" && !SHARED_KEYS.includes(name)).map(storedName);
  const early = names.filter((name) => name < "g").map((name) => (/^[a-f]+$/.test(name) ? name : `${name}*`));
  return [literal(stream), ...[...early, "[g-z]*"].map((ending) => literal(keyPrefix(stream)) + ending)];
}

const rules = (keys: string[], commands: string) =>
  [RESET, ...keys.map((pattern) => `~${pattern}`), commands, COMMON].join(" ");

/** `isNew`: the camera has yet to learn its ID. */
export function cameraRules(base: Queue, stream: string, camera: Camera, isNew: boolean): string {
  const keys = [
    ...(stream === base.stream ? firstCameraKeys(stream) : []),
    // The first camera too, for when another has taken its stream after a loss of Redis's data.
    ...keysOf(streamOf(base, camera.id)),
    `lock:${literal(cameraLabel(camera))}/*`,
    ...(isNew ? [literal(keyOf({ ...base, cameraName: camera.name }, "assignedId"))] : []),
  ];
  return rules(keys, KEY_COMMANDS);
}

export function readOnlyRules(stream: string): string {
  const others = [`${literal(stream)}:*`, `{${literal(stream)}:*`];
  return rules([...keysOf(stream), ...others, "lock:*"], "+@read");
}
