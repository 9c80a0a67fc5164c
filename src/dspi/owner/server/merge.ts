// Each load writes flash and mutes the audio, so waiting requests for one slot share a load.
import { Failure } from "../../../core/failure.ts";
import type { Device } from "../../device/device.ts";
import type { FoundSlot, SlotApply } from "../../device/slots/apply-slot.ts";
import { findLoadable, readDirectory, type Slot, type SlotSelector } from "../../device/slots/directory.ts";
import type { JobQueue, Ticket } from "./queue.ts";

const inputOf = (ticket: Ticket) => ticket.job.input as SlotApply;

/** The unbroken run of slot applies at the head of the queue. Later arrivals never join it, so none starves. */
export function mergeableRun(queue: JobQueue): Ticket[] {
  const run: Ticket[] = [];
  for (const ticket of queue.waiting()) {
    const { kind, priority, timeoutMs } = ticket.job;
    const first = (run[0] ?? ticket).job;
    if (kind !== "applySlot" || inputOf(ticket).alone || priority !== first.priority) break;
    // A run shares its deadlines, and one caller's short --timeout must not fail the others.
    if (timeoutMs !== first.timeoutMs) break;
    if (Boolean(inputOf(ticket).volumes) !== Boolean(inputOf(run[0] ?? ticket).volumes)) break;
    run.push(ticket);
  }
  return run;
}

export interface SharedLoad extends FoundSlot {
  tickets: Ticket[];
}

/**
 * Picks the load to do next, so that the slot asked for last is loaded last. Names are read anew each time.
 * Requests that name no loadable slot are ended here.
 */
export async function nextSharedLoad(
  device: Device,
  queue: JobQueue,
  run: Ticket[],
): Promise<SharedLoad | undefined> {
  const directory = await readDirectory(device);
  const found = new Map<SlotSelector, Slot | Failure>();
  const loads = new Map<number, SharedLoad>();
  const refusal = (error: unknown) =>
    error instanceof Failure && error.outcome === "invalid" ? error : Promise.reject(error);
  for (const ticket of run) {
    const { selector, volumes } = inputOf(ticket);
    const slot = found.get(selector) ?? (await findLoadable(device, directory, selector).catch(refusal));
    found.set(selector, slot);
    if (slot instanceof Failure) {
      queue.withdraw(ticket, slot);
      continue;
    }
    const load = loads.get(slot.slot) ?? { slot, directory, volumes, tickets: [] };
    load.tickets.push(ticket);
    loads.delete(slot.slot);
    loads.set(slot.slot, load);
  }
  return loads.values().next().value;
}
