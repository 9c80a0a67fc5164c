import type { Define } from "../../cli/program.ts";
import { printable } from "../../core/text.ts";
import type { SettingReading } from "../device/settings/change.ts";
import { nameOnChip } from "../protocol/settings/setting-names.ts";
import { settingGuide } from "../settings/assignments.ts";
import { type Readable, readable, valueText } from "../settings/readable.ts";
import { targetsOf } from "../settings/targets.ts";
import { type JobOptions, withJobOptions } from "./shared/device-options.ts";
import { request } from "./shared/request.ts";

function columns(rows: [name: string, text: string][]): string {
  const width = Math.max(...rows.map(([name]) => name.length));
  return rows.map(([name, text]) => `${name.padEnd(width)}  ${printable(text)}`).join("\n");
}

/** Keeps each channel's settings together, after those of the whole device. */
const channelOf = ({ setting }: SettingReading) => /^(input|output|route)\.\d/.exec(setting)?.[0] ?? "";
const byChannel = (one: SettingReading, other: SettingReading) =>
  Number(channelOf(one) > channelOf(other)) - Number(channelOf(one) < channelOf(other));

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
    .argument("[name...]", "such as volume, preamp, input.1.band.3 or output.1,2.gain")
    .example("dspi get volume mute", "Read two settings")
    .example("dspi get output.3", "Read everything about one output")
    .example("dspi get --list", "See what there is")
    .action(async (names: string[], options: JobOptions & { list?: boolean }) => {
      if (options.list) {
        const settings = settingGuide();
        return io.result({ settings }, () => columns(settings.map(({ name, takes }) => [name, takes])));
      }
      const targets = names.flatMap(targetsOf);
      const { readings, chip, ...result } = await request(io, options, (run) =>
        run("readSettings", { names: targets.map(({ setting }) => setting) }),
      );
      const rows = readings.toSorted(byChannel).flatMap(({ setting, values }) => {
        const whole = readable(setting, values, chip);
        const asked = targets.filter((target) => nameOnChip(target.setting, chip) === setting);
        return (asked.length > 0 ? asked : [{ field: undefined }]).map(({ field }) => {
          const value = field ? ((whole as Record<string, Readable>)[field] ?? null) : whole;
          const text = value === null ? "not used by this type" : valueText(setting, value, field);
          return { name: field ? `${setting}.${field}` : setting, value, text, isAsked: asked.length > 0 };
        });
      });
      const exact = rows.filter(({ isAsked }) => isAsked);
      const settings = Object.fromEntries(rows.map(({ name, value }) => [name, value]));
      await io.result(
        { ...result, value: targets.length === 1 ? exact[0]?.value : undefined, settings },
        () => {
          const shown =
            names.length > 0
              ? rows
              : rows.filter(({ name, value }) => value === null || !isUnused(name, value, settings));
          return columns(shown.map(({ name, text }) => [name, text]));
        },
      );
    });
