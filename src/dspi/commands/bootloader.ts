import type { Define } from "../../cli/program.ts";
import { bootloader } from "../library/operations/device.ts";
import { withConsent } from "./shared/consent.ts";
import { type JobOptions, withJobOptions } from "./shared/device-options.ts";
import { request } from "./shared/request.ts";

export const define: Define = (command, io) =>
  withJobOptions(command.option("-y, --yes", "go ahead without asking"))
    .description(
      "Stop the firmware, so that the board shows up on its USB cable as a drive to copy new firmware to. Unsaved settings are lost. Run 'dspi backup' first: other firmware may not read the slots.",
    )
    .example("dspi bootloader", "Ask, then say where to copy the firmware")
    .action(async (options: JobOptions & { yes?: boolean }) => {
      const result = await request(io, options, (context) =>
        withConsent(options, (yes) => bootloader(context, { yes })),
      );
      await io.result(result, (paint) =>
        [
          `${paint.green("Stopped")} firmware ${result.firmware}: the device no longer answers.`,
          `A drive called ${result.drive} should now appear on the computer that has its USB cable. Copy the .uf2 file for the ${result.chip} to it, and the board restarts.`,
          "To keep the present firmware instead, switch the board off and on.",
        ].join("\n"),
      );
    });
