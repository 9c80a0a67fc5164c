import { accessSync, constants, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { writeFileAtomic } from "../../core/atomic-write.ts";
import { unless } from "../../core/errno.ts";
import { Failure, messageOf } from "../../core/failure.ts";
import { inheritOwner, makeFolder } from "../../core/state-files.ts";
import { DAC_MUTE_OFFSET, type Memory } from "./memory.ts";

const FORMAT = 1;

export function saveMemory(path: string, memory: Memory): void {
  const text = JSON.stringify({ format: FORMAT, ...memory }, (_, value) =>
    value?.type === "Buffer" ? { base64: Buffer.from(value.data).toString("base64") } : value,
  );
  makeFolder(dirname(path));
  writeFileAtomic(path, text);
  inheritOwner(path);
}

/** A device that could not be saved would report changes and then forget them. */
function checkWritable(folder: string): void {
  try {
    makeFolder(folder);
    accessSync(folder, constants.W_OK);
  } catch (error) {
    throw new Failure("unreachable", `Cannot keep the simulator's state in ${folder}: ${messageOf(error)}`, {
      hint: "Make that folder writable, or set XDG_STATE_HOME to one that is.",
    });
  }
}

/** An older file lacks what was added to the simulator since. */
export function loadMemory(path: string): Partial<Memory> | undefined {
  checkWritable(dirname(path));
  try {
    const text = unless(["ENOENT"], () => readFileSync(path, "utf8"));
    if (text === undefined) return undefined;
    const { format, ...memory } = JSON.parse(text, (_, value) =>
      value?.base64 ? Buffer.from(value.base64, "base64") : value,
    );
    if (format !== FORMAT) throw new Error(`its format is ${format}, not ${FORMAT}`);
    // Version 0.1 stored the fields of a disabled DAC mute, which the firmware reads as zeros.
    if (!memory.live[DAC_MUTE_OFFSET]) memory.live.fill(0, DAC_MUTE_OFFSET, DAC_MUTE_OFFSET + 16);
    return memory;
  } catch (error) {
    throw new Failure("invalid", `Cannot read the simulator's state in ${path}: ${messageOf(error)}`, {
      hint: "Remove that file to start with a fresh device.",
    });
  }
}
