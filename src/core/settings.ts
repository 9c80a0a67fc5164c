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

/** Fills unset variables from the tool's `env` file, which the shell, cron and systemd all share. */
export function loadSettings(tool: string): void {
  const path = join(configFolder(tool), "env");
  let settings: Record<string, string> = {};
  try {
    if (existsSync(path)) settings = parseEnvFile(new TextDecoder().decode(readFileSync(path)));
  } catch (error) {
    throw new Failure("invalid", `Cannot read the settings in ${path}: ${messageOf(error)}`, {
      hint: "Make it a file of NAME=value lines that this user can read, or remove it.",
    });
  }
  for (const [name, value] of Object.entries(settings)) process.env[name] ||= value;
  for (const [name, value] of Object.entries(process.env)) {
    if (!name.startsWith(`${tool.toUpperCase()}_`)) continue;
    // An empty variable counts as unset.
    if (!value) delete process.env[name];
    else if (!/PASSWORD|TOKEN/.test(name)) process.env[name] = expandHome(value);
  }
}
