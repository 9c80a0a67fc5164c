// The presets folder, where `vocal.txt` is the preset called `vocal`.
import { readdirSync, statSync } from "node:fs";
import { join, parse } from "node:path";

import { unless } from "../../core/errno.ts";
import { Failure, messageOf } from "../../core/failure.ts";
import { configFolder } from "../../core/settings.ts";
import { normalisedName } from "../protocol/chips.ts";

export interface PresetFile {
  name: string;
  path: string;
}

export const presetsFolder = (given?: string) => given ?? join(configFolder("dspi"), "presets");

/** Hidden files, editors' backups, and the plots and notes that people keep beside their presets. */
const NOT_A_PRESET = /^\.|~$|\.(bak|orig|swp|tmp|svg|png|jpe?g|pdf|md|wav|mdat)$/i;

/** The folder's preset files by name, or only those called `name` in any letter case. */
export function listPresetFiles(given?: string, name?: string): PresetFile[] {
  const folder = presetsFolder(given);
  const isFile = (path: string) => unless(["ENOENT", "ELOOP"], () => statSync(path))?.isFile();
  try {
    return (unless(["ENOENT", "ENOTDIR"], () => readdirSync(folder)) ?? [])
      .filter((file) => !NOT_A_PRESET.test(file))
      .filter(
        (file) =>
          name === undefined || [file, parse(file).name].map(normalisedName).includes(normalisedName(name)),
      )
      .sort()
      .map((file) => ({ name: parse(file).name, path: join(folder, file) }))
      .filter(({ path }) => isFile(path));
  } catch (error) {
    throw new Failure("invalid", `Cannot read the presets folder: ${messageOf(error)}`, {
      hint: "Name another with --presets, or write slot:NAME to use the device's slots alone.",
    });
  }
}
