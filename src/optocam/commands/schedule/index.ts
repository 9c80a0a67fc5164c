import { realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import { Option } from "commander";
import type { Define } from "../../../cli/program.ts";
import { duration } from "../../../cli/values.ts";
import { Failure } from "../../../core/failure.ts";
import { configFolder } from "../../../core/settings.ts";
import { printable } from "../../../core/text.ts";
import { cronLine, syncUnits, workUnits } from "../../maintenance/schedule.ts";
import { resolveFolder } from "../../photos/scan.ts";
import { parseSourceAddress } from "../../sources/address.ts";
import { isFolderToMake } from "../../sources/folder.ts";
import { folderOf, storeOf } from "../shared/options.ts";
import { type WorkerFlags, withWorker } from "../shared/worker-options.ts";
import { scheduledSettings } from "./settings.ts";

interface Options extends WorkerFlags {
  every: number;
  systemd?: boolean;
  work?: boolean;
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
      if (options.from === undefined) storeOf(options);
      else parseSourceAddress(options.from);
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
      const { flags, environment, unsaved } = scheduledSettings(command, file);
      const program = [process.execPath, realpathSync(process.argv[1] ?? "")];
      const folder = folderOf(given);
      const words = [
        ...program,
        options.work ? "work" : "sync",
        options.from && isFolderToMake(folder) ? resolve(folder) : resolveFolder(folder),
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
