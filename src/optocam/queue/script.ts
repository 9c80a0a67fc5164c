// Runs the files in lua/, each as one atomic step.
import { type KeyName, keyOf, type StreamAddress } from "./keys.ts";
import prelude from "./lua/prelude.lua";
import { MODULES } from "./lua/shared/index.ts";
import type { RedisConnection } from "./redis/connection.ts";

/** A stream, and the link to the Redis that holds it. */
export interface Queue extends StreamAddress {
  redis: RedisConnection;
  /** Set for a camera that has registered. It changes when Redis loses the stream. */
  epoch?: string;
  /** The photo folders that were on record as holding something unreadable when the camera registered. */
  unreadableIn?: string[];
  /** Set if the Redis user may lock only the images whose IDs begin with this. */
  lockScope?: string;
}

/** Scripts cross a slow link whenever Redis has restarted, so comments and indentation stay behind. */
export const withoutComments = (source: string) => source.replace(/^\s*(--.*\n)?/gm, "");

/** The modules that `source` requires, each after those that it requires in turn. */
const modulesOf = (source: string): string[] =>
  [...source.matchAll(/require\('(.+?)'\)/g)].flatMap(([, name = ""]) => [
    ...modulesOf(MODULES[name] ?? ""),
    name,
  ]);

/** Redis has no `require`, so a script is sent as one text with its modules. Its result travels as JSON. */
export function assemble(source: string): { keys: KeyName[]; lua: string } {
  const keys = (/^-- Keys:(.*?)^-- Arguments:/ms.exec(source)?.[1]?.match(/\w+/g) ?? []) as KeyName[];
  const modules = [...new Set(modulesOf(source))];
  const lua = `
    local K = {${keys.map((name, index) => `${name} = KEYS[${index + 1}]`).join(", ")}}
    ${prelude}
    local modules = {}
    local function require(name) return modules[name] end
    ${modules.map((name) => `modules['${name}'] = (function()\n${MODULES[name]}end)()`).join("\n")}
    local result = (function()\n${source}end)()
    return type(result) == 'table' and result.err and result or cjson.encode(result or false)`;
  return { keys, lua: withoutComments(lua) };
}

/** Makes a function of a Lua file. `Args` and `Result` are as its header describes them. `bytes` follow in ARGV. */
export function script<Args extends object, Result>(source: string) {
  let assembled: ReturnType<typeof assemble> | undefined;
  return async (queue: Queue, args: Args, ...bytes: Buffer[]): Promise<Result> => {
    assembled ??= assemble(source);
    const { redis, group, epoch } = queue;
    const keys = assembled.keys.map((name) => keyOf(queue, name));
    return JSON.parse(
      await redis.evaluate(assembled.lua, keys, [JSON.stringify({ ...args, group, epoch }), ...bytes]),
    );
  };
}

/** Lua cannot tell an empty list from an empty object. */
export const list = <T>(items: T[]): T[] => (Array.isArray(items) ? items : []);
