// Commands that the simulator answers, whether or not our own client sends them.
import type { Operation } from "../protocol/operations.ts";

export const MORE_READS = {
  storedMasterVolume: { flat: 0xd7, paged: 0x0553 },
  masterVolumeMode: { flat: 0xd5, paged: 0x0551 },
  wiringMode: { flat: 0x99, paged: 0x0220 },
  secondCoreMode: { flat: 0x7a, paged: 0x0123 },
  bandBypass: { flat: 0xd9, paged: 0x0611 },
  firstPreamp: { flat: 0x45 },
  usbAudio: { paged: 0x0141 },
} satisfies Record<string, Operation>;

export const MORE_WRITES = {
  storeMasterVolume: { flat: 0xd6, paged: 0x0552 },
  masterVolumeMode: { flat: 0xd4, paged: 0x0551 },
  wiringMode: { flat: 0x98, paged: 0x0220 },
  storeWiring: { flat: 0x52, paged: 0x0221 },
} satisfies Record<string, Operation>;
