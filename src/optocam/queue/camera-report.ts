// What a camera says of itself. It is kept in Redis, where `status` sees it from any machine.
import reportCameraLua from "./lua/report-camera.lua";
import { script } from "./script.ts";

export interface CameraReport {
  version: string;
  /** Of the photo folder's disk. Unset if that cannot be read. */
  free_bytes?: number | undefined;
  total_bytes?: number | undefined;
  /** Photos that the last scan left out of the queue: unfinished, or beyond `--max-backlog`. */
  not_queued: number;
}

export const reportCamera = script<{ report: CameraReport }, false>(reportCameraLua);
