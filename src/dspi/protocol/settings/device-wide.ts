// Settings that belong to the device and not to a preset. Each SET stores its value in flash at once.
import { NAME_SIZE } from "../chips.ts";
import { READS, WRITES } from "../commands/operations.ts";
import type { Field } from "./fields.ts";
import { LATE_FORMAT, type Parameter } from "./parameters.ts";

/** Settings are told apart by their offsets. The bulk block does not hold these, so theirs lie past its end. */
const PAST_BULK_BLOCK = 0x10000;

function stored(
  name: string,
  [flatSet, flatGet, paged]: [number, number, number],
  field: Omit<Field, "name" | "at">,
  since?: number,
): Parameter {
  return {
    name,
    role: "device-wide",
    scope: "device",
    flatSet,
    flatGet,
    paged,
    size: field.type === "text" ? NAME_SIZE : 1,
    offset: () => PAST_BULK_BLOCK + paged,
    fields: [{ name: "value", at: 0, ...field }],
    since,
    writesFlash: true,
  };
}

const persistence = (name: string, mode: "wiringMode" | "masterVolumeMode", initial: number) =>
  stored(`persistence.${name}`, [WRITES[mode].flat, READS[mode].flat, READS[mode].paged], {
    type: "u8",
    initial,
    choices: ["device", "preset"],
  });

export const DEVICE_WIDE = {
  /** In earlier flat firmware, codes 56 and 57 are a channel's mute. */
  name: stored("device.name", [0x56, 0x57, 0x0124], { type: "text", initial: "" }, LATE_FORMAT),
  /** The flat GET gives a longer status, which begins with this number. */
  latency: stored(
    "latency",
    [0x03, 0x03, 0x0420],
    { type: "u8", initial: 5, unit: "ms", standsFor: [undefined, 0.67, 1, 2, 3, 4, 6, 8] },
    LATE_FORMAT,
  ),
  wiringMode: persistence("wiring", "wiringMode", 1),
  masterVolumeMode: persistence("master-volume", "masterVolumeMode", 0),
};

export const isInBulkBlock = ({ role }: Parameter) => role !== "device-wide";
