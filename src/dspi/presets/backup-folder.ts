// A backup is a folder with a .dspipreset for each slot, and one file for what belongs to the whole device.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { errorCode } from "../../core/errno.ts";
import { Failure, messageOf } from "../../core/failure.ts";
import { NAME_SIZE, SLOT_COUNT } from "../protocol/chips.ts";

export const DEVICE_FILE = "device.json";
export const BACKUP_FORMAT = 1;

const slot = v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(SLOT_COUNT));
/** JSON reads 1e999 as Infinity. */
const finite = v.pipe(v.number(), v.finite());
const persistence = v.optional(v.picklist(["device", "preset"]));

const Description = v.object({
  format: v.literal(BACKUP_FORMAT, "this program reads only format 1; install a newer dspi-optocam"),
  chip: v.string(),
  firmware: v.string(),
  serial: v.string(),
  active: slot,
  startup: v.union([slot, v.literal("last")]),
  stored_master_volume_db: v.optional(finite),
  device: v.object({
    name: v.optional(v.string()),
    latency_ms: v.optional(finite),
    wiring_persistence: persistence,
    master_volume_persistence: persistence,
    dac_mute: v.optional(v.record(v.string(), v.union([finite, v.boolean()]))),
  }),
  slots: v.pipe(
    v.array(
      v.object({
        slot,
        name: v.pipe(v.string(), v.maxLength(NAME_SIZE)),
        file: v.pipe(
          v.string(),
          v.regex(/^[^/\\]+\.dspipreset$/, "this must name a .dspipreset in the same folder"),
        ),
      }),
    ),
    v.check(
      (slots) => new Set(slots.map(({ slot }) => slot)).size === slots.length,
      "a slot is listed twice",
    ),
  ),
});

export type BackupDescription = v.InferOutput<typeof Description>;

/** Such as `03-bass.dspipreset`. A slot's name may hold anything, so only its letters and digits are used. */
export function slotFileName(slot: number, name: string): string {
  const words = name.match(/[\p{L}\p{N}]+/gu) ?? [];
  return `${[String(slot).padStart(2, "0"), ...words].join("-")}.dspipreset`;
}

export function readDescription(folder: string): BackupDescription {
  const path = join(folder, DEVICE_FILE);
  try {
    return v.parse(Description, JSON.parse(new TextDecoder().decode(readFileSync(path))), {
      abortEarly: true,
    });
  } catch (error) {
    const place = v.isValiError(error) ? `${v.getDotPath(error.issues[0]) ?? "the file"}: ` : "";
    const problem = errorCode(error) === "ENOENT" ? "no such file" : place + messageOf(error);
    throw new Failure("invalid", `Cannot read ${path} (${problem}).`, {
      hint: "Give a folder that 'dspi backup' has written. For one preset file, use 'dspi apply' and 'dspi save'.",
    });
  }
}
