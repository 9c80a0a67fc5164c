import type { Define } from "../../cli/program.ts";
import { printable } from "../../core/text.ts";
import { save } from "../library/operations/slots.ts";
import { slotLabel } from "../protocol/chips.ts";
import { bootReport } from "./shared/boot-report.ts";
import { withConsent } from "./shared/consent.ts";
import { type JobOptions, withJobOptions } from "./shared/device-options.ts";
import { request } from "./shared/request.ts";

export const define: Define = (command, io) =>
  withJobOptions(command.option("-y, --yes", "overwrite a preset without asking"))
    .description(
      [
        "Save the live state to a slot, which becomes the active one. The audio is muted for a moment.",
        "The master volume is stored too. If the start-up slot is empty, this one becomes the start-up slot; otherwise 'dspi startup' chooses it.",
      ].join("\n\n"),
    )
    .argument(
      "[slot]",
      "a slot's number or name, or a new name for the first empty slot (default: the active slot)",
    )
    .argument("[name]", "what to call it")
    .example("dspi save party", "Save as party, in that slot or else in the first empty one")
    .example("dspi save 4 night --yes", "Save to slot 4 as night, whatever is there")
    .action(
      async (slot: string | undefined, name: string | undefined, options: JobOptions & { yes?: boolean }) => {
        const result = await request(io, options, (context) =>
          withConsent(options, (yes) => save(context, slot, { name, yes })),
        );
        await io.result(result, (paint) => {
          const proof =
            result.confirmation === "read_back"
              ? "read back"
              : "acknowledged by the device, which cannot show it";
          const advice =
            result.startup_slot === result.slot ? "" : ` To start with this one: dspi startup ${result.slot}`;
          return `${paint.green("Saved")} the live state to ${printable(slotLabel(result.slot, result.name))}: ${proof}.\n${bootReport(result)}${advice}`;
        });
      },
    );
