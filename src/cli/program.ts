import { CommanderError } from "commander";
import { Failure } from "../core/failure.ts";
import { loadSettings } from "../core/settings.ts";
import { VERSION } from "../core/version.ts";
import { ToolCommand } from "./command.ts";
import { Output } from "./output.ts";

/** What a subcommand's file exports: it adds the arguments, options, examples and action. */
export type Define = (command: ToolCommand, io: Output, tool: Tool) => void;

type Subcommand = [name: string, summary: string, load: () => Promise<{ define: Define }>];

export interface Tool {
  name: string;
  /** Further names that the same command is installed under. */
  otherNames?: string[];
  summary: string;
  description: string;
  examples: [line: string, meaning: string][];
  /** Subcommands by task. Only the file of the one that runs is loaded. */
  groups: Record<string, Subcommand[]>;
}

async function loadCompletion(): Promise<{ define: Define }> {
  const { defineCompletion } = await import("./completion.ts");
  return {
    define: (command, io, tool) =>
      defineCompletion(command, io, [tool.name, ...(tool.otherNames ?? [])], () => commandTree(tool)),
  };
}

const groupsOf = (tool: Tool): Tool["groups"] => ({
  ...tool.groups,
  Shell: [["completion", "print a completion script for bash, zsh or fish", loadCompletion]],
});

function addOutputOptions(command: ToolCommand): void {
  if (command.commands.length > 0) {
    for (const subcommand of command.subcommands()) addOutputOptions(subcommand);
    return;
  }
  command
    .option("--json", "print JSON")
    .option("-q, --quiet", "print nothing unless something needs a person")
    .option("--trace", "print each step to stderr as it happens");
}

async function buildProgram(
  tool: Tool,
  io: Output,
  // Loading a command's file takes time, so a run loads only its own, and the top-level help loads none.
  wanted: "all" | "summaries" | { only: string },
): Promise<ToolCommand> {
  const program = new ToolCommand(tool.name)
    .summary(tool.summary)
    .description(tool.description)
    .usage("<command> [options]")
    .version(VERSION, "-V, --version", "print the version")
    .helpOption("-h, --help", "show this help")
    .helpCommand(false)
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({
      writeOut: (text) => io.stdout.write(text),
      writeErr: (text) => io.options.json || io.stderr.write(text),
      outputError: () => {},
      getOutHelpWidth: () => io.stdout.columns ?? 80,
      getOutHasColors: () => false,
    })
    .configureHelp({ displayWidth: (text) => text.length })
    .hook("preAction", (_, command) => {
      io.options = command.opts();
    });
  program.examples.push(...tool.examples);
  for (const [group, subcommands] of Object.entries(groupsOf(tool))) {
    for (const [name, summary, load] of subcommands) {
      if (typeof wanted === "object" && wanted.only !== name) continue;
      const command = program.command(name).summary(summary).helpGroup(`${group}:`);
      if (wanted === "summaries") continue;
      (await load()).define(command, io, tool);
      addOutputOptions(command);
    }
  }
  return program;
}

/** Every command of a tool, for man pages and completions. */
export const commandTree = (tool: Tool) => buildProgram(tool, new Output(tool.name), "all");

const isCommand = (tool: Tool, word: string | undefined) =>
  Object.values(groupsOf(tool)).some((group) => group.some(([name]) => name === word));

function usageFailure(error: CommanderError, tool: Tool, [first = ""]: string[]): Failure {
  const help = `See '${tool.name}${isCommand(tool, first) ? ` ${first}` : ""} --help'.`;
  if (error.code === "commander.help") return new Failure("invalid", "Name a command.", { hint: help });
  const hint = first.startsWith("-") ? `Options follow the command. ${help}` : help;
  return new Failure("invalid", error.message.replace(/^error: /, "").replaceAll("\n", " "), { hint });
}

/** Runs the command line, and is the one place where errors become messages and exit statuses. */
export async function run(tool: Tool): Promise<never> {
  const typed = process.argv.slice(2);
  const args = typed[0] === "help" ? [...typed.slice(1), "--help"] : typed;
  const io = new Output(tool.name);
  io.options = { json: args.includes("--json") };
  const finish = async () => {
    await Promise.all([io.stdout.flushed(), io.stderr.flushed()]);
    return process.exit();
  };
  process.on("uncaughtException", (error) => io.fail(error).then(finish));
  try {
    const [first = ""] = args;
    const isKnown = isCommand(tool, first);
    if (isKnown) loadSettings(tool.name);
    const program = await buildProgram(tool, io, isKnown ? { only: first } : "summaries");
    // A mistyped command is the mistake to report, not the options after it.
    await program.parseAsync(isKnown ? args : args.slice(0, 1), { from: "user" });
  } catch (error) {
    if (!(error instanceof CommanderError)) await io.fail(error);
    else if (error.exitCode !== 0) await io.fail(usageFailure(error, tool, args));
  }
  return finish();
}
