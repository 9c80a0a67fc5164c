// The filters and switches that sniff and decode share.
import { InvalidArgumentError } from "commander";
import type { ToolCommand } from "../../../cli/command.ts";
import { wholeNumber } from "../../../cli/values.ts";
import { allCommands, commandName } from "../../protocol/commands/catalog.ts";
import { NotifyEvent } from "../../protocol/notifications.ts";

const listed = (text: string, earlier: string[] = []) => [
  ...earlier,
  ...text.split(",").map((word) => word.trim()),
];

/** The names of the commands that a word stands for: part of a name, or a code in hex. */
function namesFor(word: string): string[] {
  const hex = /^(?:0x)?((?:[\da-f]{2}){1,2})$/i.exec(word)?.[1];
  if (hex)
    return (["get", "set"] as const).map((type) => commandName({ type, code: Number.parseInt(hex, 16) }));
  const part = word.toUpperCase().replaceAll("-", "_");
  const names = [...allCommands().map(({ name }) => name), ...Object.keys(NotifyEvent)];
  const matches = names.filter((name) => part && name.includes(part));
  if (matches.length > 0) return matches;
  throw new InvalidArgumentError("No command has that in its name. 'dspi raw --list' shows them all.");
}

export const withReportOptions = (command: ToolCommand) =>
  command
    .option("--id <ids>", "show only these correlation IDs", listed)
    .option(
      "--command <names>",
      "show only these commands: parts of names, or codes in hex",
      (text, earlier: string[] = []) => [...earlier, ...listed(text).flatMap(namesFor)],
    )
    .option("--faults", "show only what is wrong")
    .setting("-n, --count <number>", "stop after showing this many", {
      parse: wholeNumber(1, Number.MAX_SAFE_INTEGER),
    })
    .option("--summary", "print only the summary")
    .option("--no-hex", "leave out the hex dumps")
    .option("--check", "exit with status 3 if anything is wrong");
