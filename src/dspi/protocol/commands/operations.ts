// The commands that the client or the simulator uses and that are not plain parameters, with their code in each dialect.

import { type Dialect, NO_BYTES, type Request } from "../frames.ts";
import { findCommand } from "./catalog.ts";

export interface Operation {
  flat?: number;
  paged?: number;
  /** The size of a whole reply. */
  size?: number;
  /** Set where older firmware answers with less. */
  shortest?: number;
}

/** A request, and the least that a good reply to it holds. */
export interface Call extends Request {
  shortest: number;
}

export const READS = {
  protocol: { paged: 0x0110, size: 16 },
  lastResult: { paged: 0x0114, size: 8 },
  platform: { flat: 0x7f, paged: 0x0120, size: 7, shortest: 4 },
  serial: { flat: 0x7e, paged: 0x0121, size: 16 },
  /** wValue selects one of the FLAT_STATUS numbers. */
  flatStatus: { flat: 0x50, size: 4 },
  system: { paged: 0x0140, size: 16 },
  /** Flat firmware wants wValue FLAT_STATUS.levels. */
  levels: { flat: 0x50, paged: 0x0910, size: 41, shortest: 21 },
  slotName: { flat: 0x93, paged: 0x0213, size: 32 },
  activeSlot: { flat: 0x9a, paged: 0x0214, size: 1 },
  directory: { flat: 0x95, paged: 0x0215, size: 7 },
  startup: { flat: 0x97, paged: 0x0216, size: 3, shortest: 2 },
  bulk: { flat: 0xa0, paged: 0x0240, size: 6136, shortest: 5872 },
  outputClash: { flat: 0x7b, paged: 0x0524, size: 1 },
  dacMute: { flat: 0xeb, paged: 0x0440, size: 16 },
  storedMasterVolume: { flat: 0xd7, paged: 0x0553, size: 4 },
  /** For these two, 0 is device-wide and 1 is part of each preset. */
  masterVolumeMode: { flat: 0xd5, paged: 0x0551, size: 1 },
  wiringMode: { flat: 0x99, paged: 0x0220, size: 1 },
  secondCoreMode: { flat: 0x7a, paged: 0x0123, size: 1 },
  bandBypass: { flat: 0xd9, paged: 0x0611, size: 1 },
  firstPreamp: { flat: 0x45, size: 4 },
  usbAudio: { paged: 0x0141, size: 16 },
  uartConfig: { flat: 0xf6, paged: 0x0b10, size: 8 },
  portStatus: { flat: 0xf9, paged: 0x0b12, size: 8 },
} satisfies Record<string, Operation>;

export const WRITES = {
  saveSlot: { flat: 0x90, paged: 0x0210 },
  loadSlot: { flat: 0x91, paged: 0x0211 },
  deleteSlot: { flat: 0x92, paged: 0x0212 },
  nameSlot: { flat: 0x94, paged: 0x0213 },
  startup: { flat: 0x96, paged: 0x0216 },
  storeMasterVolume: { flat: 0xd6, paged: 0x0552 },
  storeWiring: { flat: 0x52, paged: 0x0221 },
  masterVolumeMode: { flat: 0xd4, paged: 0x0551 },
  wiringMode: { flat: 0x98, paged: 0x0220 },
  factoryReset: { flat: 0x53, paged: 0x0230 },
  bootloader: { flat: 0xf0, paged: 0x0130 },
  bulk: { flat: 0xa1, paged: 0x0240 },
  clearClips: { flat: 0x83, paged: 0x0912 },
  uartConfig: { flat: 0xf5, paged: 0x0b10 },
} satisfies Record<string, Operation>;

export const FLAT_STATUS = { levels: 9, clockHz: 13, coreMillivolts: 14, sampleRate: 15, temperature: 16 };

function codeIn(dialect: Dialect, operation: Operation): number {
  const code = operation[dialect];
  if (code === undefined) throw new Error(`The ${dialect} dialect has no such command.`);
  return code;
}

/** A GET. A `length` below the operation's size reads a prefix. */
export function readCall(
  dialect: Dialect,
  operation: Operation,
  value = 0,
  length = operation.size ?? 0,
): Call {
  const shortest = Math.min(length, operation.shortest ?? length);
  return { type: "get", code: codeIn(dialect, operation), value, length, payload: NO_BYTES, shortest };
}

/** A change. Flat firmware takes some as GET frames, and answers those with one byte. */
export function writeCall(dialect: Dialect, operation: Operation, value = 0, payload = NO_BYTES): Call {
  const code = codeIn(dialect, operation);
  return findCommand({ type: "get", code })?.changes
    ? { type: "get", code, value, length: 1, payload: NO_BYTES, shortest: 1 }
    : { type: "set", code, value, length: payload.length, payload, shortest: 0 };
}
