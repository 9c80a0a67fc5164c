// The options of the commands that take a preset file.
import type { ToolCommand } from "../../../cli/command.ts";

export const withPresetsFolder = (command: ToolCommand) =>
  command.setting("--presets <folder>", "where preset files are found by name (~/.config/dspi/presets)", {
    env: "DSPI_PRESETS",
  });

export const withFileOptions = (command: ToolCommand) =>
  withPresetsFolder(command)
    .setting(
      "-c, --channel <list>",
      "where a file that names no channel goes: inputs such as 1,2 (the default), output.3,4, or a channel's name",
    )
    .option("--fit", "make the nearest setting that the device can hold, and state the error");

export const withApplyOptions = (command: ToolCommand) =>
  withFileOptions(command)
    .option(
      "--volumes",
      "take the volume and master volume of the slot or .dspipreset, even if they are higher",
    )
    .option("--wiring", "include a .dspipreset's pins, clocks and limiters");
