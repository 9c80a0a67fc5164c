// Which camera has which stream.
import { randomBytes } from "node:crypto";
import pMap from "p-map";
import { type Camera, existingCamera, newCameraId } from "../local/camera.ts";
import { checkFormat, FORMAT } from "../local/state.ts";
import { cacheKey, escapeGlob, keyOf, PER_STORE } from "./keys.ts";
import addCameraLua from "./lua/add-camera.lua";
import deleteCameraKeysLua from "./lua/delete-camera-keys.lua";
import listCamerasLua from "./lua/list-cameras.lua";
import listConsumersLua from "./lua/list-consumers.lua";
import openOwnStreamLua from "./lua/open-own-stream.lua";
import openStreamLua from "./lua/open-stream.lua";
import registerCameraLua from "./lua/register-camera.lua";
import reserveFirstStreamLua from "./lua/reserve-first-stream.lua";
import unregisterCameraLua from "./lua/unregister-camera.lua";
import {
  allowedQueue,
  findOwnQueue,
  isKeyDenied,
  rememberedQueue,
  rememberQueue,
  restrictedQueue,
  streamOf,
  unlessDenied,
} from "./own-stream.ts";
import { type Cursor, type Page, pages } from "./pages.ts";
import { isBadData } from "./redis/connection.ts";
import { list, type Queue, script } from "./script.ts";

export interface CameraQueue extends Queue {
  /** Unset for a stream that only other programs have used. */
  camera?: Camera;
  /** When `camera acl` listed a camera that had never synced. */
  addedAt?: number | undefined;
  /** If set, a command on many cameras calls this and goes on when this one's records are bad. */
  onBadRecords?(): void;
}

type Registration = Camera & { stream: string; group: string; added_at?: number };

interface StreamMeta {
  epoch: string;
  store?: string;
  /** `UnreadableReports` as JSON. */
  unreadable?: string;
}

type Opening = Camera & { format: string; newEpoch: string };

const register = script<Opening, { stream: string; format: string; meta?: StreamMeta }>(registerCameraLua);

const open = script<{ newEpoch: string }, StreamMeta>(openStreamLua);

const openOwn = script<Opening & { isPlain: boolean }, { format: string; meta: StreamMeta } | false>(
  openOwnStreamLua,
);

const checkQueueFormat = ({ redis }: Queue, format: string | null) =>
  checkFormat(Number(format ?? FORMAT), `The queue in ${redis.label}`);

const opened = (queue: Queue, { epoch, store, unreadable = "{}" }: StreamMeta): Queue => ({
  ...queue,
  epoch,
  storeId: store,
  unreadableIn: Object.keys(JSON.parse(unreadable)),
});

const openingOf = (camera: Camera): Opening => ({
  ...camera,
  format: String(FORMAT),
  newEpoch: randomBytes(8).toString("hex"),
});

async function registerInList(base: Queue, camera: Camera): Promise<Queue> {
  const opening = openingOf(camera);
  const { stream, format, meta } = await register(base, opening);
  checkQueueFormat(base, format);
  const queue = { ...base, stream };
  return opened(queue, meta ?? (await open(queue, { newEpoch: opening.newEpoch })));
}

async function openRestricted(base: Queue, queue: Queue, camera: Camera): Promise<Queue | undefined> {
  const found = await openOwn(queue, { ...openingOf(camera), isPlain: queue.stream === base.stream });
  if (!found) return undefined;
  checkQueueFormat(base, found.format);
  return opened(queue, found.meta);
}

/** Gives this camera its stream. `storeId` starts as that of the store it last sent to. */
export async function registerCamera(base: Queue, camera: Camera): Promise<Queue> {
  const remembered = rememberedQueue(base, camera);
  const reopened = remembered && (await openRestricted(base, remembered, camera).catch(unlessDenied));
  if (reopened) return reopened;
  return registerInList(base, camera).catch(async (error) => {
    if (!isKeyDenied(error)) throw error;
    const queue = await openRestricted(base, await findOwnQueue(base, camera, error), camera);
    if (!queue) throw error;
    rememberQueue(base, camera, queue);
    return queue;
  });
}

const registrations = script<Cursor, Page<Registration>>(listCamerasLua);

async function listedCameras(base: Queue): Promise<Registration[]> {
  const listed: Registration[] = [];
  for await (const page of pages((cursor) => registrations(base, { cursor }))) listed.push(...page);
  return listed;
}

/**
 * Cameras that cannot put themselves back on the list after Redis has lost it. A camera is believed only about its
 * own stream, so it cannot take another's place.
 */
async function unlistedCameras(base: Queue, ownerKeys: string[], listed: Registration[]) {
  const listedStreams = new Set(listed.map(({ stream }) => stream));
  const candidates = ownerKeys.flatMap((key) => {
    const id = /:([0-9a-f]{16})\}?:owner$/.exec(key)?.[1];
    const stream = id ? streamOf(base, id) : base.stream;
    return key === keyOf({ ...base, stream }, "owner") && !listedStreams.has(stream)
      ? { key, id, stream }
      : [];
  });
  const takenIds = new Set([...listed, ...candidates].map(({ id }) => id));
  const read = async ({ key, id, stream }: (typeof candidates)[number]): Promise<Registration> => {
    const [claimedId, name, group] = await base.redis
      .call<(string | null)[]>("HMGET", key, "id", "name", "group")
      .catch((error) => (isBadData(error) ? [] : Promise.reject(error)));
    const isBelievable = claimedId && /^[0-9a-f]{16}$/.test(claimedId) && !takenIds.has(claimedId);
    return {
      id: id ?? (isBelievable ? claimedId : "0".repeat(16)),
      name: name?.slice(0, 63) ?? "unknown",
      stream,
      group: group ?? base.group,
    };
  };
  return pMap(candidates, read, { concurrency: 64 });
}

async function allQueues(base: Queue): Promise<CameraQueue[]> {
  checkQueueFormat(base, await base.redis.call<string | null>("HGET", keyOf(base, "fleet"), "format"));
  const [listed, ownerKeys] = await Promise.all([
    listedCameras(base),
    base.redis.findKeys(`*${escapeGlob(base.stream)}*:owner`),
  ]);
  const unlisted = await unlistedCameras(base, ownerKeys, listed);
  const found = new Map<string, CameraQueue>([[base.stream, base]]);
  for (const { stream, group, id, name, added_at } of [...listed, ...unlisted])
    found.set(stream, { ...base, stream, group, camera: { id, name }, addedAt: added_at });
  const order = ({ camera }: CameraQueue) => (camera ? `${camera.name} ${camera.id}` : "");
  const all = [...found.values()].sort((a, b) => (order(a) < order(b) ? -1 : 1));
  const isUnused = all.length > 1 && !all[0]?.camera && !(await base.redis.call("EXISTS", base.stream));
  return isUnused ? all.slice(1) : all;
}

/** Every stream, by camera name, without taking any. A camera's own Redis user sees only that camera's. */
export const cameraQueues = (base: Queue): Promise<CameraQueue[]> =>
  allQueues(base).catch(async (error) => {
    const here = isKeyDenied(error) && existingCamera();
    const queue = here && (await allowedQueue(base, here));
    if (!queue) throw error;
    const name = await base.redis.call<string | null>("HGET", keyOf(queue, "owner"), "name");
    const camera = { ...here, name: name ?? here.name };
    return [{ ...restrictedQueue(base, queue.stream, camera), camera }];
  });

/** This camera's stream, without taking one. A camera that has never registered gets a name that holds nothing. */
export async function findQueue(base: Queue, camera: Camera): Promise<Queue> {
  try {
    const json = await base.redis.call<string | null>("HGET", keyOf(base, "cameras"), camera.id);
    const { stream = streamOf(base, camera.id), group = base.group } = JSON.parse(json ?? "{}");
    return (!json && rememberedQueue(base, camera)) || { ...base, stream, group };
  } catch (error) {
    if (!isKeyDenied(error)) throw error;
    return findOwnQueue(base, camera, error);
  }
}

/** The stream that this camera has, or would get if it registered now. */
export async function futureQueue(base: Queue, camera: Camera): Promise<Queue> {
  const first = await base.redis
    .call<string | null>("HGET", keyOf(base, "fleet"), "first")
    .catch(unlessDenied);
  return first === null ? base : findQueue(base, camera);
}

const add = script<Camera & { stream: string; format: string }, false>(addCameraLua);

/** Lists a camera that has yet to sync. It takes on this ID when it first connects under its rules. */
export async function addCamera(base: Queue, name: string): Promise<CameraQueue> {
  const camera = { name, id: newCameraId() };
  const stream = streamOf(base, camera.id);
  await add({ ...base, cameraName: name }, { ...camera, stream, format: String(FORMAT) });
  return { ...base, stream, camera };
}

/** Whether a camera that `addCamera` listed has yet to sync. */
export const isAwaited = async (queue: CameraQueue) =>
  queue.addedAt !== undefined && !(await queue.redis.call("EXISTS", keyOf(queue, "owner")));

export const reserveFirstStream = script<{ id: string }, false>(reserveFirstStreamLua);

const deleteKeys = script<{ storePrefixes: string[]; cachePrefix: string }, false>(deleteCameraKeysLua);

const unregister = script<{ id: string }, false>(unregisterCameraLua);

/** Removes all that Redis knows of a camera. Its photos stay in the store. */
export async function forgetCamera(base: Queue, queue: Queue, { id, name }: Camera): Promise<void> {
  // Fails if this Redis user may not use the list of cameras, before anything has been deleted.
  await base.redis.call("HEXISTS", keyOf(base, "cameras"), id);
  const storePrefixes = PER_STORE.map((key) => keyOf({ ...queue, storeId: "" }, key));
  await deleteKeys(queue, { storePrefixes, cachePrefix: cacheKey(queue, "") });
  await unregister({ ...base, cameraName: name }, { id });
}

const consumerNames = script<object, string[]>(listConsumersLua);

export const consumers = async (queue: Queue) => list(await consumerNames(queue, {}));
