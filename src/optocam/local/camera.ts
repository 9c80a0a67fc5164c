import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { hostname } from "node:os";
import { unless } from "../../core/errno.ts";
import { Failure } from "../../core/failure.ts";
import { withLock } from "./lock.ts";
import { isRunning, processTag } from "./process.ts";
import { readState, writeState } from "./state.ts";

export interface Camera {
  id: string;
  /** Its folder in the store. Several cameras may have the same name. */
  name: string;
}

const SERIAL_FILE = "/sys/firmware/devicetree/base/serial-number";

const boardSerial = () =>
  unless(["ENOENT", "EACCES"], () => readFileSync(SERIAL_FILE, "latin1").replaceAll("\0", "")) ?? "";

/** Undefined on a machine that has never queued a photo. */
function ownCameraId(serial = boardSerial()): string | undefined {
  const state = readState<{ id: string; serial: string }>("camera.json");
  return state?.serial === serial ? state.id : undefined;
}

export const newCameraId = () => randomBytes(8).toString("hex");

/** This machine, if it has ever been a camera. */
export function existingCamera(): Camera | undefined {
  const id = ownCameraId();
  return id ? { id, name: hostname() } : undefined;
}

/** Changes `camera` itself, since the run that learns its ID goes on with it. */
export function adoptCameraId(camera: Camera, id: string): void {
  writeState("camera.json", { id, serial: boardSerial() });
  camera.id = id;
}

export function checkCameraName(name: string): void {
  if (!/^[^./\\\p{Cc}][^/\\\p{Cc}]{0,62}$/u.test(name)) {
    throw new Failure("invalid", `"${name}" cannot be a camera's name.`, {
      hint: "Give --camera up to 63 characters, with no slash and no dot at the start.",
    });
  }
}

/** This machine as a camera. A card cloned into another board becomes another camera. */
export async function thisCamera(name = hostname(), serial = boardSerial()): Promise<Camera> {
  checkCameraName(name);
  const saved = () => ownCameraId(serial);
  const create = () => {
    const id = newCameraId();
    writeState("camera.json", { id, serial });
    return id;
  };
  return { name, id: saved() ?? (await withLock("naming this camera", 5000, () => saved() ?? create())) };
}

/** Tells cameras of one name apart. Each scanned `image_id` begins with it. */
export const cameraLabel = ({ name, id }: Camera) => `${name}-${id.slice(0, 6)}`;

/** The name in a label. Any other text is left as it is. */
export const nameInLabel = (label: string) => label.replace(/-[0-9a-f]{6}$/, "");

export const imageId = (camera: Camera, relativePath: string) => `${cameraLabel(camera)}/${relativePath}`;

let writers = 0;

/** A name for consumers, locks and temporary files, from which `isGone` can tell if its user lives. */
export const newWriter = (camera: Camera) => `${camera.id.slice(0, 8)}-${processTag()}-${++writers}`;

/** Whether `name` ends in a writer of this camera that has exited, or that this process has replaced. */
export function isGone(camera: Pick<Camera, "id">, name: string): boolean {
  const [, id, tag, serial] = /([0-9a-f]{8})-(\d+-[0-9a-f]{6})-(\d+)$/.exec(name) ?? [];
  if (!tag || id !== camera.id.slice(0, 8)) return false;
  return tag === processTag() ? Number(serial) < writers : !isRunning(tag);
}

/** `isGone` for a machine that may be no camera, where it is never true. Remembers its answers. */
export function goneChecker(): (name: string) => boolean {
  const id = ownCameraId();
  const answers = new Map<string, boolean>();
  return (name) => {
    if (!answers.has(name)) answers.set(name, id !== undefined && isGone({ id }, name));
    return answers.get(name) === true;
  };
}
