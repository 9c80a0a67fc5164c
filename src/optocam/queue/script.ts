import { keyOf, type StreamAddress } from "./keys.ts";
import type { RedisConnection } from "./redis/connection.ts";

/** A stream, and the link to the Redis that holds it. */
export interface Queue extends StreamAddress {
  redis: RedisConnection;
  /** Set for a camera that has joined. It changes when Redis loses the stream. */
  epoch?: string;
  /** The photo folders that were on record as holding something unreadable when the camera joined. */
  unreadableIn?: string[];
}

/** Lua, with the pieces whose functions it calls. */
export interface Lua {
  source: string;
  uses: Lua[];
}

export const lua = (uses: Lua[], source: string): Lua => ({ uses, source });

const PRELUDE = `
local A = cjson.decode(ARGV[1])
local call = redis.call
local clock = call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local function decode(json) return json and cjson.decode(json) or nil end`;

const withUses = (piece: Lua): Lua[] => [...piece.uses.flatMap(withUses), piece];

/**
 * One atomic step. In the Lua, `A` is the argument with the queue's `group` and `epoch`, `K.name` is a
 * key from keys.ts, `now` is Redis's clock in milliseconds, and the value returned travels as JSON.
 */
export function script<Args extends object, Result>(uses: Lua[], body: string) {
  const helpers = [...new Set(uses.flatMap(withUses))].map(({ source }) => source).join("");
  const names = [...new Set(`${helpers}${body}`.match(/(?<=\bK\.)\w+/g))];
  const keys = names.map((name, index) => `${name} = KEYS[${index + 1}]`).join(", ");
  const source = `${PRELUDE}\nlocal K = {${keys}}${helpers}
    return cjson.encode((function() ${body} end)() or false)`.replace(/^\s*(--.*\n)?/gm, "");
  return async (queue: Queue, args: Args): Promise<Result> => {
    const { redis, group, epoch } = queue;
    const keys = names.map((name) => keyOf(queue, name));
    return JSON.parse(await redis.evaluate(source, keys, [JSON.stringify({ ...args, group, epoch })]));
  };
}

/** Lua cannot tell an empty list from an empty object. */
export const list = <T>(items: T[]): T[] => (Array.isArray(items) ? items : []);

export interface Cursor {
  cursor: string | undefined;
}

export interface Page<T> {
  items: T[];
  /** Unset on the last page. */
  next?: string;
}

export async function* pages<T>(read: (cursor: string | undefined) => Promise<Page<T>>) {
  let cursor: string | undefined;
  do {
    const page = await read(cursor);
    yield list(page.items);
    cursor = page.next;
  } while (cursor);
}
