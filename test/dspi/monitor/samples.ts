import type { Sample } from "../../../src/dspi/device/diagnostics/sample.ts";

/** A poll of an idle device, but for `changes`. */
export const sample = (changes: Partial<Sample> = {}): Sample => ({
  serial: "A",
  preset: 1,
  volume: 0,
  master_volume: -20,
  mute: false,
  source: "usb",
  sample_rate: 48_000,
  lock: null,
  clock_trim_ppm: null,
  buffers: [],
  cpu_percent: [35, 10],
  temperature_c: 31,
  at_full_scale: [],
  clipped: [],
  usb_packets: 0,
  sequence: 0,
  counters: {},
  ...changes,
});
