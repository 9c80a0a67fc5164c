import type { Define } from "../../cli/program.ts";
import { facts } from "../../cli/table.ts";
import { printable } from "../../core/text.ts";
import { status as readStatus } from "../library/operations/readings.ts";
import { type JobOptions, withJobOptions } from "./shared/device-options.ts";
import { request } from "./shared/request.ts";

export const define: Define = (command, io) =>
  withJobOptions(command)
    .description("Show the device's chip, firmware, sample rate, temperature and active preset.")
    .example("dspi status --port /dev/ttyUSB0", "Ask the device on this port")
    .action(async (options: JobOptions) => {
      const status = await request(io, options, readStatus);
      await io.result(status, (paint) =>
        facts(paint, [
          ["Preset", `${printable(status.active_name) || "unnamed"} (slot ${status.active})`],
          ["Chip", `${status.chip}, ${status.inputs} inputs, ${status.outputs} outputs`],
          ["Firmware", `${status.firmware} (${status.dialect} dialect)`],
          ["Serial", printable(status.serial)],
          ["Sample rate", `${status.sample_rate} Hz`],
          ["Temperature", `${status.temperature_c.toFixed(1)} °C`],
        ]),
      );
    });
