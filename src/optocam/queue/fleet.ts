// Which camera has which stream.
import { randomBytes } from "node:crypto";
import type { Camera } from "../local/camera.ts";
import { checkFormat, FORMAT } from "../local/state.ts";
import { cacheKey, keyOf, PER_STORE } from "./keys.ts";
import deleteCameraKeysLua from "./lua/delete-camera-keys.lua";
import listCamerasLua from "./lua/list-cameras.lua";
import listConsumersLua from "./lua/list-consumers.lua";
import openStreamLua from "./lua/open-stream.lua";
import registerCameraLua from "./lua/register-camera.lua";
import unregisterCameraLua from "./lua/unregister-camera.lua";
import { type Cursor, type Page, pages } from "./pages.ts";
import { list, type Queue, script } from "./script.ts";

export interface CameraQueue extends Queue {
  /** Unset for a stream that only other programs have used. */
  camera?: Camera;
}

type Registration = Camera & { stream: string; group: string };

interface StreamMeta {
  epoch: string;
  store?: string;
  /** `UnreadableReports` as JSON. */
  unreadable?: string;
}

const register = script<
  Camera & { format: string; newEpoch: string },
  { stream: string; format: string; meta?: StreamMeta }
>(registerCameraLua);

const open = script<{ newEpoch: string }, StreamMeta>(openStreamLua);

/** Gives this camera its stream. `storeId` starts as that of the store it last sent to. */
export async function registerCamera(base: Queue, camera: Camera): Promise<Queue> {
  const newEpoch = randomBytes(8).toString("hex");
  const { stream, format, meta } = await register(base, { ...camera, format: String(FORMAT), newEpoch });
  checkFormat(Number(format), `The queue in ${base.redis.label}`);
  const { epoch, store, unreadable = "{}" } = meta ?? (await open({ ...base, stream }, { newEpoch }));
  return { ...base, stream, epoch, storeId: store, unreadableIn: Object.keys(JSON.parse(unreadable)) };
}

const registrations = script<Cursor, Page<Registration>>(listCamerasLua);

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

/** This camera's stream, without taking one. A camera that has never registered gets a name that holds nothing. */
export async function findQueue(base: Queue, { id }: Camera): Promise<Queue> {
  const json = await base.redis.call<string | null>("HGET", keyOf(base, "cameras"), id);
  const { stream = `${base.stream}:${id}`, group = base.group } = JSON.parse(json ?? "{}");
  return { ...base, stream, group };
}

/** The stream that this camera has, or would get if it registered now. */
export async function futureQueue(base: Queue, camera: Camera): Promise<Queue> {
  const first = await base.redis.call<string | null>("HGET", keyOf(base, "fleet"), "first");
  return first ? findQueue(base, camera) : base;
}

const deleteKeys = script<{ storePrefixes: string[]; cachePrefix: string }, false>(deleteCameraKeysLua);

const unregister = script<{ id: string }, false>(unregisterCameraLua);

/** Removes all that Redis knows of a camera. Its photos stay in the store. */
export async function forgetCamera(base: Queue, queue: Queue, { id }: Camera): Promise<void> {
  const storePrefixes = PER_STORE.map((name) => keyOf({ ...queue, storeId: "" }, name));
  await deleteKeys(queue, { storePrefixes, cachePrefix: cacheKey(queue, "") });
  await unregister(base, { id });
}

const consumerNames = script<object, string[]>(listConsumersLua);

export const consumers = async (queue: Queue) => list(await consumerNames(queue, {}));
