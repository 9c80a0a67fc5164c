import { existsSync, readFileSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { parseEnvFile } from "./env-file.ts";
import { Failure, messageOf } from "./failure.ts";

export const homeFolder = () => process.env.HOME || process.getBuiltinModule("node:os").homedir();

/** Expands a leading `~` or `$HOME`. The shell does not do so in the settings file, or in `--to=~/store`. */
export const expandHome = (text: string) => text.replace(/^(~|\$HOME|\$\{HOME\})(?=\/|$)/, homeFolder);

/** A relative XDG path is ignored, as the specification says: background processes run in another folder. */
const baseFolder = (chosen: string | undefined, usual: string) =>
  chosen && isAbsolute(chosen) ? chosen : join(homeFolder(), usual);

export const configFolder = (tool: string) => join(baseFolder(process.env.XDG_CONFIG_HOME, ".config"), tool);

export const stateFolder = (tool: string) =>
  join(baseFolder(process.env.XDG_STATE_HOME, ".local/state"), tool);

/** The tool's `env` file, which the shell, cron and systemd all share. */
function readSettingsFile(tool: string): Record<string, string> {
  const path = join(configFolder(tool), "env");
  try {
    return existsSync(path) ? parseEnvFile(new TextDecoder().decode(readFileSync(path))) : {};
  } catch (error) {
    throw new Failure("invalid", `Cannot read the settings in ${path}: ${messageOf(error)}`, {
      hint: "Make it a file of NAME=value lines that this user can read, or remove it.",
    });
  }
}

/** A copy of the environment, with unset variables filled from the tool's `env` file. */
export function settingsOf(tool: string): Record<string, string | undefined> {
  const settings = { ...process.env };
  for (const [name, value] of Object.entries(readSettingsFile(tool))) settings[name] ||= value;
  for (const [name, value] of Object.entries(settings)) {
    if (!name.startsWith(`${tool.toUpperCase()}_`)) continue;
    // An empty variable counts as unset.
    if (!value) delete settings[name];
    else if (!/PASSWORD|TOKEN/.test(name)) settings[name] = expandHome(value);
  }
  return settings;
}

/** Makes those settings this process's environment. Only for commands: a library leaves its host's alone. */
export function loadSettings(tool: string): void {
  const settings = settingsOf(tool);
  for (const name of Object.keys(process.env)) if (!(name in settings)) delete process.env[name];
  for (const [name, value] of Object.entries(settings))
    if (process.env[name] !== value) process.env[name] = value;
}

/** Reads a variable that stands for a flag with no value. */
export function isSwitchedOn(name: string, env: NodeJS.Dict<string> = process.env): boolean {
  const value = env[name]?.trim() ?? "";
  if (/^(1|on|true|yes)$/i.test(value)) return true;
  if (/^(0|off|false|no|)$/i.test(value)) return false;
  throw new Failure("invalid", `${name} is neither on nor off.`, { hint: `Set ${name}=on or ${name}=off.` });
}
