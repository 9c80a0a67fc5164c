// A camera under the rules of `camera acl` may not read the list of cameras, so it finds its stream by trying.
import { adoptCameraId, type Camera, cameraLabel } from "../local/camera.ts";
import { readState, shortHash, writeState } from "../local/state.ts";
import checkOwnStreamLua from "./lua/check-own-stream.lua";
import takeAssignedIdLua from "./lua/take-assigned-id.lua";
import { RedisFault } from "./redis/connection.ts";
import { type Queue, script } from "./script.ts";

export const isKeyDenied = (error: unknown): error is RedisFault =>
  error instanceof RedisFault && /^NOPERM .*\bkeys?\b/.test(error.reply ?? "");

/** For `catch`: gives undefined where the Redis user may not use a key. */
export function unlessDenied(error: unknown): undefined {
  if (!isKeyDenied(error)) throw error;
}

export const streamOf = (base: Queue, id: string) => `${base.stream}:${id}`;

export const restrictedQueue = (base: Queue, stream: string, camera: Camera): Queue => ({
  ...base,
  stream,
  lockScope: `${cameraLabel(camera)}/`,
});

const check = script<{ id: string; isPlain: boolean }, boolean>(checkOwnStreamLua);

const takeAssignedId = script<{ id: string }, string | false>(takeAssignedIdLua);

/** The stream that this Redis user has been given for the camera, if any. */
export async function allowedQueue(base: Queue, camera: Camera): Promise<Queue | undefined> {
  for (const stream of [base.stream, streamOf(base, camera.id)]) {
    const queue = restrictedQueue(base, stream, camera);
    if (await check(queue, { id: camera.id, isPlain: stream === base.stream }).catch(unlessDenied))
      return queue;
  }
  return undefined;
}

/** As `allowedQueue`, but a new camera first takes on the ID that its rules were made for. */
export async function findOwnQueue(base: Queue, camera: Camera, denial: RedisFault): Promise<Queue> {
  const found = await allowedQueue(base, camera);
  if (found) return found;
  const id = await takeAssignedId({ ...base, cameraName: camera.name }, { id: camera.id }).catch(
    unlessDenied,
  );
  const assigned = id && /^[0-9a-f]{16}$/.test(id) && (await allowedQueue(base, { ...camera, id }));
  if (!assigned) throw denial;
  adoptCameraId(camera, id);
  return assigned;
}

const fileOf = (base: Queue, { id }: Camera) =>
  `streams/${shortHash(`${base.redis.label} ${base.stream} ${id}`)}.json`;

/** Remembering it saves each run the refused tries, which would also crowd out real ones in Redis's ACL LOG. */
export function rememberedQueue(base: Queue, camera: Camera): Queue | undefined {
  const stream = readState<{ stream: string }>(fileOf(base, camera))?.stream;
  return stream ? restrictedQueue(base, stream, camera) : undefined;
}

export function rememberQueue(base: Queue, camera: Camera, { stream }: Queue): void {
  try {
    writeState(fileOf(base, camera), { stream });
  } catch {
    // A full card must not stop the photos. The next run finds the stream again.
  }
}
