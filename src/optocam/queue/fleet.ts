// Which camera has which stream.
import { randomBytes } from "node:crypto";
import type { Camera } from "../local/camera.ts";
import { checkFormat, FORMAT } from "../local/state.ts";
import { HASH_PAGE, STREAM } from "./entries.ts";
import { keyOf, PER_STORE } from "./keys.ts";
import { type Cursor, list, lua, type Page, pages, type Queue, script } from "./script.ts";

export interface CameraQueue extends Queue {
  /** Unset for a stream that only other programs have used. */
  camera?: Camera;
}

type Registration = Camera & { stream: string; group: string };

interface Opened {
  epoch: string;
  store?: string;
  /** `UnreadableReports` as JSON. */
  unreadable?: string;
}

/** Defines `open`. The group starts at 0, so that it sees entries added before it. */
const OPEN = lua(
  [STREAM],
  `
  local function open()
    if not groupInfo() then
      call('XGROUP', 'CREATE', K.stream, A.group, '0', 'MKSTREAM')
      call('HDEL', K.meta, 'epoch', 'noted')
      call('DEL', K.entries, K.queued, K.fresh)
    end
    call('HSETNX', K.meta, 'epoch', A.fresh)
    local meta = call('HMGET', K.meta, 'epoch', 'store', 'unreadable')
    return {epoch = meta[1], store = meta[2] or nil, unreadable = meta[3] or nil}
  end`,
);

/** The first camera keeps the plain name, and opens it here. The others' streams spread over a cluster's slots. */
const register = script<
  Camera & { stream: string; fresh: string },
  { stream: string; format: string; opened?: Opened }
>(
  [OPEN],
  `
  local format = call('HGET', K.fleet, 'format')
  if format and format ~= '${FORMAT}' then return {format = format} end
  local before = call('HGET', K.cameras, A.id)
  local stream = before and decode(before).stream
  if not stream then
    call('HSETNX', K.fleet, 'format', ${FORMAT})
    call('HSETNX', K.fleet, 'first', A.id)
    stream = call('HGET', K.fleet, 'first') == A.id and A.stream or A.stream .. ':' .. A.id
  end
  local after = cjson.encode({id = A.id, name = A.name, stream = stream, group = A.group})
  if after ~= before then call('HSET', K.cameras, A.id, after) end
  return {stream = stream, format = '${FORMAT}', opened = stream == A.stream and open() or nil}`,
);

const open = script<{ fresh: string }, Opened>([OPEN], "return open()");

/** Gives this camera its stream. `storeId` starts as that of the store it last sent to. */
export async function registerCamera(base: Queue, camera: Camera): Promise<Queue> {
  const fresh = randomBytes(8).toString("hex");
  const { stream, format, opened } = await register(base, { ...camera, stream: base.stream, fresh });
  checkFormat(Number(format), `The queue in ${base.redis.label}`);
  const { epoch, store, unreadable = "{}" } = opened ?? (await open({ ...base, stream }, { fresh }));
  return { ...base, stream, epoch, storeId: store, unreadableIn: Object.keys(JSON.parse(unreadable)) };
}

const registrations = script<Cursor, Page<Registration>>([HASH_PAGE], "return hashPage(K.cameras)");

/** Every stream, by camera name, without taking any. */
export async function cameraQueues(base: Queue): Promise<CameraQueue[]> {
  const format = await base.redis.call<string | null>("HGET", keyOf(base, "fleet"), "format");
  checkFormat(Number(format ?? FORMAT), `The queue in ${base.redis.label}`);
  const found = new Map<string, CameraQueue>([[base.stream, base]]);
  for await (const page of pages((cursor) => registrations(base, { cursor }))) {
    for (const { stream, group, id, name } of page)
      found.set(stream, { ...base, stream, group, camera: { id, name } });
  }
  const order = ({ camera }: CameraQueue) => (camera ? `${camera.name} ${camera.id}` : "");
  const all = [...found.values()].sort((a, b) => (order(a) < order(b) ? -1 : 1));
  const isUnused = all.length > 1 && !all[0]?.camera && !(await base.redis.call("EXISTS", base.stream));
  return isUnused ? all.slice(1) : all;
}

/** This camera's stream, without taking one. A camera that has never joined gets a name that holds nothing. */
export async function findQueue(base: Queue, { id }: Camera): Promise<Queue> {
  const json = await base.redis.call<string | null>("HGET", keyOf(base, "cameras"), id);
  const { stream = `${base.stream}:${id}`, group = base.group } = JSON.parse(json ?? "{}");
  return { ...base, stream, group };
}

/** The stream that this camera has, or would get if it joined now. */
export async function futureQueue(base: Queue, camera: Camera): Promise<Queue> {
  const first = await base.redis.call<string | null>("HGET", keyOf(base, "fleet"), "first");
  return first ? findQueue(base, camera) : base;
}

const erase = script<{ prefixes: Record<string, string> }, false>(
  [],
  `
  for _, store in ipairs(call('HKEYS', K.stores)) do
    call('UNLINK', A.prefixes.files .. store, A.prefixes.objects .. store, A.prefixes.pages .. store, A.prefixes.pause .. store)
  end
  for _, imageId in ipairs(call('HKEYS', K.cacheSizes)) do call('UNLINK', A.prefixes.cache .. ':' .. imageId) end
  call('UNLINK', K.stream, K.meta, K.entries, K.queued, K.fresh, K.versions, K.index, K.dead, K.excluded,
    K.unsent, K.history, K.stats, K.minutes, K.workers, K.stores, K.cacheSizes, K.cacheExpiry)`,
);

const unregister = script<{ id: string }, false>(
  [],
  `
  call('HDEL', K.cameras, A.id)
  if call('HGET', K.fleet, 'first') == A.id then call('HDEL', K.fleet, 'first') end`,
);

/** Removes all that Redis knows of a camera. Its photos stay in the store. */
export async function forgetCamera(base: Queue, member: Queue, { id }: Camera): Promise<void> {
  const names = [...PER_STORE, "cache"];
  const prefixes = Object.fromEntries(names.map((name) => [name, keyOf({ ...member, storeId: "" }, name)]));
  await erase(member, { prefixes });
  await unregister(base, { id });
}

const consumerNames = script<object, string[]>(
  [STREAM],
  `
  local names = {}
  for i, flat in ipairs(groupInfo() and call('XINFO', 'CONSUMERS', K.stream, A.group) or {}) do
    names[i] = tableOf(flat).name
  end
  return names`,
);

export const consumers = async (queue: Queue) => list(await consumerNames(queue, {}));
