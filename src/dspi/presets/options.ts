import type { LocateOptions } from "./locate.ts";

/** How a preset is found, read and applied. */
export interface PresetOptions extends LocateOptions {
  /** Where a file that names no channel goes, such as `1,2` or `output.3`. */
  channel?: string | undefined;
  /** Make the nearest setting that the device can hold, where it cannot hold the file as it is. */
  fit?: boolean | undefined;
  /** Take the preset's own volumes, even if they are higher. */
  volumes?: boolean | undefined;
  /** Include a .dspipreset's pins, clocks and limiters. */
  wiring?: boolean | undefined;
  /** Ends the wait for a preset that comes through a pipe. */
  signal?: AbortSignal | undefined;
}
