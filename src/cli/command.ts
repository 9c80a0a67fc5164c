import { Command, Option } from "commander";
import { isSwitchedOn } from "../core/settings.ts";

interface Setting<T> {
  /** The environment variable that stands in for the flag. */
  env?: string;
  parse?: (text: string) => T;
  /** The default, written as a user would type it. */
  fallback?: string;
  choices?: readonly string[];
}

/** A commander command that also knows what its help and its man page need. */
export class ToolCommand extends Command {
  readonly examples: [line: string, meaning: string][] = [];
  readonly variables: [name: string, meaning: string][] = [];

  override createCommand(name?: string): ToolCommand {
    return new ToolCommand(name);
  }

  example(line: string, meaning: string): this {
    this.examples.push([line, meaning]);
    return this;
  }

  /** Documents an environment variable that has no flag. */
  variable(name: string, meaning: string): this {
    this.variables.push([name, meaning]);
    return this;
  }

  /** An option that takes a value. */
  setting<T>(flags: string, description: string, { env, parse, fallback, choices }: Setting<T> = {}): this {
    const option = new Option(flags, description);
    if (env) option.env(env);
    if (parse) option.argParser(parse);
    if (choices) option.choices(choices);
    if (fallback !== undefined) option.default(parse ? parse(fallback) : fallback, fallback);
    return this.addOption(option);
  }

  /** A flag with no value, whose variable may also say `off`. Commander takes any value for on. */
  toggle(flag: string, description: string, env: string): this {
    const option = new Option(flag, description).env(env);
    return this.addOption(option).on(`optionEnv:${option.name()}`, () =>
      this.setOptionValueWithSource(option.attributeName(), isSwitchedOn(env), "env"),
    );
  }

  subcommands(): ToolCommand[] {
    return this.commands as ToolCommand[];
  }

  /** This command and all below it. */
  withDescendants(): ToolCommand[] {
    return [this, ...this.subcommands().flatMap((subcommand) => subcommand.withDescendants())];
  }

  /** The words that run this command, such as `dspi owner stop`. */
  words(): string[] {
    return [...((this.parent as ToolCommand | null)?.words() ?? []), this.name()];
  }

  override helpInformation(context?: { error: boolean }): string {
    const indented = (text: string, by: number) =>
      this.createHelp()
        .boxWrap(text, 80 - by)
        .replace(/^/gm, " ".repeat(by));
    const variables = this.variables.map(
      ([name, meaning]) => `${indented(name, 2)}\n${indented(meaning, 6)}\n`,
    );
    const examples = this.examples.map(([line, meaning]) => `  # ${meaning}\n  ${line}\n`);
    return [
      super.helpInformation(context),
      ...(variables.length > 0 ? [`Environment:\n${variables.join("")}`] : []),
      ...(examples.length > 0 ? [`Examples:\n${examples.join("\n")}`] : []),
    ].join("\n");
  }
}
