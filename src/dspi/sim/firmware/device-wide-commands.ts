// The device's name and its latency, which the simulator has only in paged firmware.
import { NAME_SIZE } from "../../protocol/chips.ts";
import { Status } from "../../protocol/commands/status.ts";
import type { Request } from "../../protocol/frames.ts";
import { DEVICE_WIDE } from "../../protocol/settings/device-wide.ts";
import type { Core } from "../core.ts";
import { paddedName } from "../memory.ts";
import type { Answer } from "./parameter-commands.ts";

const { name, latency } = DEVICE_WIDE;

function writeName(core: Core, payload: Buffer, now: number): number {
  if (payload.length < 1 || payload.length > NAME_SIZE) return Status.LENGTH;
  core.writeFlash(now, 1, () => {
    core.memory.deviceName = paddedName(payload);
  });
  return Status.OK;
}

function writeLatency(core: Core, payload: Buffer, now: number): number {
  if (payload.length !== 1) return Status.LENGTH;
  const option = payload.readUInt8();
  if (latency.fields[0]?.standsFor?.[option] === undefined) return Status.VALUE;
  if (option !== core.memory.latency)
    core.writeFlash(now, 1, () => {
      core.memory.latency = option;
    });
  return Status.OK;
}

/** Gives nothing for a request that is about neither. */
export function answerDeviceWide(
  core: Core,
  { type, code, value, payload }: Request,
  now: number,
): Answer | undefined {
  if (code !== name.paged && code !== latency.paged) return undefined;
  if (value !== 0) return Status.ADDRESS;
  if (type === "set") return (code === name.paged ? writeName : writeLatency)(core, payload, now);
  return code === name.paged ? core.memory.deviceName : Buffer.of(core.memory.latency);
}
