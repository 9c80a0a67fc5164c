import { alignColumns } from "../../cli/columns.ts";
import type { Define } from "../../cli/program.ts";
import { printable } from "../../core/text.ts";
import { getWithRows, type SettingRow } from "../library/operations/get.ts";
import { DAC_MUTE } from "../protocol/settings/wiring.ts";
import { settingGuide } from "../settings/assignments.ts";
import { type Readable, valueText } from "../settings/readable.ts";

import { type JobOptions, withJobOptions } from "./shared/device-options.ts";
import { request } from "./shared/request.ts";

const columns = (rows: [name: string, text: string][]) =>
  alignColumns(rows.map(([name, text]) => [name, printable(text)])).join("\n");

const rowText = ({ setting, field, value }: SettingRow) =>
  value === null
    ? setting === DAC_MUTE.name
      ? "not used while it is off"
      : "not used by this type"
    : valueText(setting, value, field);

const isUnused = (name: string, value: Readable, all: Record<string, unknown>) =>
  all[/^(.*\.limiter)\./.exec(name)?.[1] ?? ""] === false ||
  (value as { type?: string }).type === "flat" ||
  (name.startsWith("route") && !(value as { enabled?: boolean }).enabled) ||
  name.endsWith("channel-delay");

export const define: Define = (command, io) =>
  withJobOptions(command.option("-l, --list", "list the names, units and ranges; this needs no device"))
    .description(
      "Read settings by name. The start of a name, such as output.1, gives all that begin with it. With no name it gives everything, and leaves flat bands, unused routes and idle limiters to --json.",
    )
    .argument("[name...]", "such as volume, preamp, input.1.band.3, output.1,2.gain or a channel's own name")
    .example("dspi get volume mute", "Read two settings")
    .example("dspi get output.3", "Read everything about one output")
    .example("dspi get output.1.pin i2s", "Read a pin, and the set-up of I2S")
    .example("dspi get --list", "See what there is")
    .action(async (names: string[], options: JobOptions & { list?: boolean }) => {
      if (options.list) {
        const settings = settingGuide();
        return io.result({ settings }, () => columns(settings.map(({ name, takes }) => [name, takes])));
      }
      const { rows, ...result } = await request(io, options, (context) => getWithRows(context, names));
      await io.result(result, () => {
        const shown =
          names.length > 0
            ? rows
            : rows.filter(({ name, value }) => value === null || !isUnused(name, value, result.settings));
        return columns(shown.map((row) => [row.name, rowText(row)]));
      });
    });
