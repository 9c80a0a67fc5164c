import { printable } from "../../../core/text.ts";
import type { Boot } from "../../device/slots/startup.ts";
import { slotLabel } from "../../protocol/chips.ts";

/** What the device will play after a power cut. */
export function bootReport(boot: Boot): string {
  const { startup, startup_slot, startup_name, startup_empty, startup_master_volume_db: volume } = boot;
  const slot = printable(slotLabel(startup_slot, startup_name));
  return [
    `After a power cut the device boots ${startup === "last" ? `the slot that was active last, now ${slot}` : slot}`,
    volume === undefined ? "." : `, at a master volume of ${volume} dB.`,
    startup_empty ? " That slot is empty, so there will be no EQ and no crossovers." : "",
  ].join("");
}
