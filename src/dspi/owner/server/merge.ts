// Waiting jobs that can be done as one. Each slot load writes flash and mutes the audio, so requests for one slot
// share a load; and the steps of a knob add up to one write.
import { Failure } from "../../../core/failure.ts";
import type { Device } from "../../device/device.ts";
import { type Change, steppedSettings } from "../../device/settings/change.ts";
import { type FoundSlot, mayBeStep, type SlotApply } from "../../device/slots/apply-slot.ts";
import { findLoadable, readDirectory, type Slot, type SlotSelector } from "../../device/slots/directory.ts";
import type { JobQueue, Ticket } from "./queue.ts";

const inputOf = (ticket: Ticket) => ticket.job.input as SlotApply;

const changeOf = (ticket: Ticket) => ticket.job.input as Change;

const loadKey = ({ alone, selector, volumes = false }: SlotApply) =>
  !alone && !mayBeStep(selector) && `volumes=${volumes}`;

/** Jobs can be merged if they have the same key. */
function mergeKey(ticket: Ticket): string | undefined {
  const { kind, priority, timeoutMs } = ticket.job;
  const what =
    kind === "applySlot"
      ? loadKey(inputOf(ticket))
      : kind === "changeSettings" && steppedSettings(changeOf(ticket));
  // Merged jobs share their deadlines, and one caller's short --timeout must not fail the others.
  return what ? [kind, priority, timeoutMs, what].join() : undefined;
}

/** The unbroken run of like jobs at the head of the queue. Later arrivals never join it, so none starves. */
export function mergeableRun(queue: JobQueue): Ticket[] {
  const run: Ticket[] = [];
  let firstKey: string | undefined;
  for (const ticket of queue.waiting()) {
    const key = mergeKey(ticket);
    firstKey ??= key;
    if (!key || key !== firstKey) break;
    run.push(ticket);
  }
  return run;
}

/** The steps of these jobs in order, as one change. */
export const mergedSteps = (tickets: [Ticket, ...Ticket[]]): Change => ({
  label: changeOf(tickets.at(-1) ?? tickets[0]).label,
  requests: tickets.flatMap((ticket) => changeOf(ticket).requests),
});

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
