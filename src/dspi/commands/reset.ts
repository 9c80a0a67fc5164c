import type { Define } from "../../cli/program.ts";
import { plural } from "../../core/text.ts";
import { reset } from "../library/operations/device.ts";
import { withConsent } from "./shared/consent.ts";
import { type JobOptions, withJobOptions } from "./shared/device-options.ts";
import { request } from "./shared/request.ts";

export const define: Define = (command, io) =>
  withJobOptions(command.option("-y, --yes", "reset without asking"))
    .description(
      "Give the live settings their factory values, and the wiring too if presets hold it. That removes the crossovers, so the device is silent throughout and is left muted. The slots, both volumes and the device-wide settings stay.",
    )
    .example("dspi reset", "Ask, then start from a clean state")
    .action(async (options: JobOptions & { yes?: boolean }) => {
      const result = await request(io, options, (context) =>
        withConsent(options, (yes) => reset(context, { yes })),
      );
      await io.result(result, (paint) =>
        [
          `${paint.green("Reset")} ${plural(result.changed, "setting")} to factory values. The slots are as they were, and 'dspi undo' takes it back.`,
          paint.yellow(
            "The device is muted, because it has no crossovers now. Once the speakers are protected: dspi set mute off",
          ),
        ].join("\n"),
      );
    });
