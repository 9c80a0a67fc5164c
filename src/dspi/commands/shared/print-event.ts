import type { Output } from "../../../cli/output.ts";
import { eventText, isFault, type MonitorEvent } from "../../monitor/events.ts";

/** Prints an event, if there is one. `--quiet` leaves only the faults. */
export function printEvent(io: Output, event: MonitorEvent | undefined): void {
  if (!event || event.event === "running" || event.event === "stopped") return;
  if (io.options.json) io.json(event);
  else if (!io.options.quiet || isFault(event)) io.line(eventText(event));
}
