import { existsSync, readFileSync, realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import { Option } from "commander";
import type { ToolCommand } from "../../cli/command.ts";
import type { Define } from "../../cli/program.ts";
import { duration } from "../../cli/values.ts";
import { parseEnvFile } from "../../core/env-file.ts";
import { unless } from "../../core/errno.ts";
import { Failure } from "../../core/failure.ts";
import { configFolder, expandHome } from "../../core/settings.ts";
import { printable } from "../../core/text.ts";
import { cronLine, syncUnits, workUnits } from "../maintenance/schedule.ts";
import { resolveFolder } from "../photos/scan.ts";
import { parseAddress } from "../queue/redis/address.ts";
import { folderOf, storeOf } from "./shared/options.ts";
import { type WorkerFlags, withWorker } from "./shared/worker-options.ts";

interface Options extends WorkerFlags {
  every: number;
  systemd?: boolean;
  work?: boolean;
}

/** A secret in a mistyped address cannot be found and left out, so such an address is refused unseen. */
function checkAddress(flag: string, value: string): void {
  if (flag === "--redis") parseAddress(value);
  const isWellFormed = value.includes("://")
    ? flag === "--redis" || (/^[a-z][a-z0-9+.-]*:\/\//i.test(value.trim()) && URL.canParse(value))
    : !/^[^/]+:|:.*@/s.test(value) || existsSync(value);
  if (isWellFormed) return;
  throw new Failure("invalid", `${flag} looks like a mistyped address.`, {
    hint: "Check it with 'optocam doctor'. An address begins with its kind and two slashes, as in https://",
  });
}

function holdsSecret(variable: string, value: string): boolean {
  if (variable === "OPTOCAM_NOTIFY" || /:\/\/(?:.*(?::|%3a).*@|.*[?#])/is.test(value)) return true;
  // redis-cli takes a lone word before the @ for the password, and so may whoever wrote this.
  return variable === "OPTOCAM_REDIS" && /:\/\/.*@/s.test(value) && !process.env.OPTOCAM_REDIS_PASSWORD;
}

/** These have no flag. */
const FILE_VARIABLE = /^(OPTOCAM_(TO_CA|REDIS_(CA|CERT|KEY))|NODE_EXTRA_CA_CERTS)$/;
const LOGIN_VARIABLE = /^OPTOCAM_.*(PASSWORD|USER)$/;

/** What the scheduled command needs beside the settings file, and the variables that may only go in there. */
function carriedSettings(command: ToolCommand, file: string) {
  const saved = parseEnvFile(unless(["ENOENT", "ENOTDIR"], () => readFileSync(file, "utf8")) ?? "");
  const isSaved = (name: string, value = process.env[name]) =>
    expandHome(saved[name] ?? "") === expandHome(value ?? "");
  const fromShell = Object.keys(process.env).filter((name) => !isSaved(name));
  const isS3 = /^s3:/i.test(command.getOptionValue("to"));
  const unsaved = fromShell.filter((name) => LOGIN_VARIABLE.test(name) || (isS3 && name.startsWith("AWS_")));
  const paths = [
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
    ...fromShell.filter((name) => FILE_VARIABLE.test(name)),
  ];
  const environment = paths.flatMap((name): [string, string][] =>
    process.env[name] ? [[name, resolve(process.env[name])]] : [],
  );
  const flags: string[] = [];
  for (const option of command.options) {
    const { envVar, long = "" } = option;
    const source = command.getOptionValueSource(option.attributeName());
    if (!envVar || !(source === "cli" || (source === "env" && !isSaved(envVar)))) continue;
    const parsed = command.getOptionValue(option.attributeName());
    const value = option.flags.includes("<duration>") ? `${parsed}ms` : String(parsed);
    const isAddress = ["--to", "--redis"].includes(long);
    if (isAddress) checkAddress(long, value);
    const isPath = isAddress && !value.includes("://");
    if (!holdsSecret(envVar, value)) flags.push(long, isPath ? resolve(value) : value);
    else if (!isSaved(envVar, value)) unsaved.push(envVar);
  }
  return { flags, environment, unsaved };
}

export const define: Define = (command, io) => {
  withWorker(command)
    .description(
      "Print a crontab line or systemd user units that sync with the settings given here. Paths are absolute, and secrets are left for ~/.config/optocam/env. Nothing is installed.",
    )
    .setting("--every <duration>", "how often to sync, in whole minutes", {
      parse: duration(),
      fallback: "1m",
    })
    .option("--systemd", "print a service and a timer")
    .addOption(
      new Option("--work", "print a systemd service that runs 'optocam work'").implies({ systemd: true }),
    )
    .example("(crontab -l; optocam schedule --to /mnt/nas/photos) | crontab -", "Sync every minute")
    .example("optocam schedule --systemd --every 5m", "Print units for a timer")
    .action(async (given: string | undefined, options: Options) => {
      storeOf(options);
      const everyMinutes = options.every / 60_000;
      if (!Number.isInteger(everyMinutes) || everyMinutes < 1) {
        throw new Failure("invalid", "--every is not a whole number of minutes.", {
          hint: "For photos at once, add --work.",
        });
      }
      if (options.newStore) {
        throw new Failure("invalid", "A scheduled --new-store would fill an unmounted disk's mount point.", {
          hint: "Run 'optocam sync --new-store' once instead.",
        });
      }
      const file = join(configFolder("optocam"), "env");
      const { flags, environment, unsaved } = carriedSettings(command, file);
      const program = [process.execPath, realpathSync(process.argv[1] ?? "")];
      const words = [
        ...program,
        options.work ? "work" : "sync",
        resolveFolder(folderOf(given)),
        ...flags,
        ...(options.work ? [] : ["--quiet"]),
      ];
      const odd = [...words, ...environment.flat()].find((word) => printable(word) !== word);
      if (odd)
        throw new Failure("invalid", `${odd} holds a control character, which no schedule can carry.`, {
          hint: "Rename it.",
        });
      if (unsaved.length > 0)
        io.warn(`Secrets stay off the command line. Put ${unsaved.join(", ")} in ${file}, with mode 600.`);

      const plan = { command: words, environment, everyMinutes };
      if (!options.systemd) {
        const crontab = cronLine(plan);
        return io.result({ crontab, unsaved }, () => crontab);
      }
      const units = options.work ? workUnits(plan) : syncUnits(plan);
      const enable = `systemctl --user enable --now ${Object.keys(units).at(-1)}`;
      return io.result({ units, unsaved }, () =>
        [
          ...Object.entries(units).map(([name, text]) => `# ~/.config/systemd/user/${name}\n${text}\n`),
          `# Then: loginctl enable-linger && ${enable}`,
        ].join("\n"),
      );
    });
};
