import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { ToolCommand } from "../src/cli/command.ts";
import { commandTree, type Tool } from "../src/cli/program.ts";
import { OUTCOMES } from "../src/core/failure.ts";
import { VERSION } from "../src/core/version.ts";

const changelog = readFileSync(join(import.meta.dirname, "../CHANGELOG.md"), "utf8");
const releaseDate = changelog.match(/\d{4}-\d\d-\d\d/)?.[0];

const roff = (text: string) =>
  text
    .replaceAll("\\", "\\e")
    .replaceAll("-", "\\-")
    .replace(/[^\0-\x7f]/gu, (c) => `\\[u${c.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}]`)
    .replace(/^[.']/gm, "\\&$&");

/** One line for each few words, since mandoc objects to long input lines. */
const prose = (text: string) =>
  text
    .split("\n\n")
    .map((paragraph) => paragraph.replace(/\s+/g, " ").match(/\S.{0,49}(?= |$)|\S+/g) ?? [])
    .map((lines) => lines.map(roff).join("\n"))
    .join("\n.PP\n");

const item = (term: string, meaning: string) => `.TP\n\\fB${roff(term)}\\fR\n${prose(meaning)}`;
const section = (title: string, parts: string[]) => (parts.length > 0 ? [`.SH ${title}`, ...parts] : []);
const pageName = (command: ToolCommand) => command.words().join("-");

function environment(command: ToolCommand): string[] {
  const options = command.withDescendants().flatMap((member) => member.options);
  const variables = new Map([
    ...options.flatMap((option) => (option.envVar ? [[option.envVar, `Sets ${option.long}.`] as const] : [])),
    ...command.withDescendants().flatMap((member) => member.variables),
  ]);
  return [
    ...[...variables].map(([name, meaning]) => item(name, meaning)),
    item("NO_COLOR", "Turns colour off."),
    item("XDG_CONFIG_HOME, XDG_STATE_HOME", "Where settings and state live: ~/.config and ~/.local/state."),
  ];
}

function page(command: ToolCommand): string {
  const help = command.createHelp();
  const [tool] = command.words();
  const related = [command.parent as ToolCommand | null, ...command.subcommands()].flatMap(
    (other) => other ?? [],
  );
  const options = help.visibleOptions(command);
  return `${[
    `.TH ${pageName(command).toUpperCase()} 1 ${releaseDate} "dspi\\-optocam ${VERSION}"`,
    ...section("NAME", [`${roff(pageName(command))} \\-`, prose(command.summary())]),
    ...section("SYNOPSIS", [`.B ${roff(command.words().join(" "))}`, prose(command.usage())]),
    ...section("DESCRIPTION", [prose(command.description() || command.summary())]),
    ...section(
      "COMMANDS",
      command.subcommands().map((sub) => item(sub.name(), sub.summary())),
    ),
    ...section(
      "ARGUMENTS",
      help
        .visibleArguments(command)
        .map((argument) => item(argument.name(), help.argumentDescription(argument))),
    ),
    ...section(
      "OPTIONS",
      options.map((option) => item(option.flags, help.optionDescription(option))),
    ),
    ...section(
      "EXAMPLES",
      command.examples.map(([line, meaning]) => item(line, meaning)),
    ),
    ...section("ENVIRONMENT", environment(command)),
    ...section("FILES", [
      item(
        `~/.config/${tool}/env`,
        "NAME=value lines that set any variable which the environment leaves unset.",
      ),
    ]),
    ...section(
      "EXIT STATUS",
      Object.entries(OUTCOMES).map(([name, { exit, meaning }]) => item(`${exit} (${name})`, meaning)),
    ),
    ...section("SEE ALSO", [related.map((other) => `.BR ${roff(pageName(other))} (1)`).join(",\n")]),
  ].join("\n")}\n`;
}

/** Writes one page for each command and subcommand, and gives their file names. */
export async function writeManPages(tools: Tool[], folder: string): Promise<string[]> {
  const commands = (await Promise.all(tools.map(commandTree))).flatMap((root) => root.withDescendants());
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder);
  for (const command of commands) writeFileSync(join(folder, `${pageName(command)}.1`), page(command));
  return readdirSync(folder);
}
