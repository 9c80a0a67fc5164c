import type { Define } from "../../cli/program.ts";
import { printable } from "../../core/text.ts";
import { deleteSlot } from "../library/operations/slots.ts";
import { slotLabel } from "../protocol/chips.ts";
import { withConsent } from "./shared/consent.ts";
import { type JobOptions, withJobOptions } from "./shared/device-options.ts";
import { request } from "./shared/request.ts";

export const define: Define = (command, io) =>
  withJobOptions(command.option("-y, --yes", "delete without asking"))
    .description(
      "Empty a slot. The active slot and the start-up slot cannot be deleted, because the device would then play with no EQ and no crossovers.",
    )
    .argument("<slot>", "its number or name")
    .example("dspi delete party", "Ask, then delete the slot called party")
    .action(async (slot: string, options: JobOptions & { yes?: boolean }) => {
      const result = await request(io, options, (context) =>
        withConsent(options, (yes) => deleteSlot(context, slot, { yes })),
      );
      await io.result(
        result,
        (paint) => `${paint.green("Deleted")} ${printable(slotLabel(result.slot, result.name))}.`,
      );
    });
