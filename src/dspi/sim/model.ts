import type { Chip } from "../protocol/chips.ts";
import type { Dialect } from "../protocol/frames.ts";

/** Which device is simulated. */
export interface Model {
  dialect: Dialect;
  chip: Chip;
  /** With audio playing, a load waits for the fade and its OK comes first. */
  audio: boolean;
  /** One fork of the firmware sets the user volume to -20 dB whenever USB becomes the source. */
  usbResetsVolume: boolean;
}
