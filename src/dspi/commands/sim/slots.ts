// The slots that a simulator starts with. They are written by the code that writes to a real device, on a
// simulator of their own, so that none of it shows in the record or meets a fault.
import { statSync } from "node:fs";
import { parse, resolve } from "node:path";
import { Failure } from "../../../core/failure.ts";
import { Device } from "../../device/device.ts";
import { apply } from "../../library/operations/apply.ts";
import { restore } from "../../library/operations/restore.ts";
import type { RequestContext } from "../../library/request.ts";
import { NO_OBSERVER } from "../../link/link.ts";
import { Session } from "../../link/session.ts";
import { UartLink } from "../../link/uart-link.ts";
import { jobOfKind, type RunJob } from "../../owner/jobs.ts";
import { type Chip, SLOT_COUNT } from "../../protocol/chips.ts";
import type { Dialect } from "../../protocol/frames.ts";
import { streamTo } from "../../sim/built-in.ts";
import { type Memory, newMemory, paddedName } from "../../sim/memory.ts";
import { Simulator } from "../../sim/simulator.ts";

interface Model {
  dialect: Dialect;
  chip: Chip;
}

/** The memory of a new device, after `work`. */
async function memoryAfter(
  model: Model,
  work: (context: RequestContext) => Promise<unknown>,
): Promise<Memory> {
  const simulator = new Simulator({ ...model, isNew: true, paced: false, audio: false });

  const link = await UartLink.open(streamTo(simulator), NO_OBSERVER);
  const device = new Device(new Session(link, NO_OBSERVER));
  const run = (async (kind, input) => {
    await device.begin();
    return jobOfKind(kind).run(device, input);
  }) as RunJob;
  await work({ run }).finally(() => link.close());
  return simulator.core.memory;
}

/** `paths` are preset files, for slots 1, 2 and so on, or one folder from `dspi backup`. */
export async function memoryWithSlots(model: Model, paths: string[]): Promise<Memory> {
  const folder = paths.find((path) => statSync(path, { throwIfNoEntry: false })?.isDirectory());
  if (paths.length > (folder ? 1 : SLOT_COUNT)) {
    throw new Failure("invalid", `--slots takes up to ${SLOT_COUNT} preset files, or one backup folder.`);
  }
  if (folder) return memoryAfter(model, (context) => restore(context, folder, { yes: true }));
  const memory = newMemory(model.dialect, model.chip);
  for (const [index, path] of paths.entries()) {
    const { live } = await memoryAfter(model, (context) =>
      apply(context, resolve(path), { volumes: true, wiring: true }),
    );
    memory.slots[index] = live;
    memory.names[index] = paddedName(parse(path).name);
  }
  return memory;
}
