// Completion scripts, written from the command tree so that they cannot fall behind it.
import type { Option } from "commander";
import type { ToolCommand } from "./command.ts";
import type { Output } from "./output.ts";

const quoted = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;
const optionsOf = (command: ToolCommand) => command.createHelp().visibleOptions(command);
const flagsOf = ({ short, long }: Option) => [short, long].flatMap((flag) => flag ?? []);
/** The words after the program's own name. */
const pathOf = (command: ToolCommand) => command.words().slice(1);
/** Deepest first, so that the first pattern to match is the right one. */
const deepestFirst = (root: ToolCommand) =>
  root.withDescendants().sort((a, b) => pathOf(b).length - pathOf(a).length);
const pattern = (command: ToolCommand) =>
  `${quoted(
    pathOf(command)
      .map((word) => `${word} `)
      .join(""),
  )}*`;
const argumentChoices = (command: ToolCommand) =>
  command.registeredArguments.flatMap(({ argChoices }) => argChoices ?? []);

function bash(root: ToolCommand, names: string[]): string {
  const cases = deepestFirst(root).map((command) => {
    const options = optionsOf(command);
    const values = options
      .filter(({ required }) => required)
      .map(
        (option) => `${flagsOf(option).join("|")}) words=${quoted(option.argChoices?.join(" ") ?? "")} ;; `,
      );
    const words = [...command.subcommands().map((sub) => sub.name()), ...argumentChoices(command)];
    return `    ${pattern(command)})
      words=${quoted(words.join(" "))} flags=${quoted(options.map(({ long }) => long).join(" "))}
      case $3 in ${values.join("")}esac ;;`;
  });
  return `_${root.name()}() {
  local words flags
  case "\${COMP_WORDS[*]:1:COMP_CWORD-1} " in
${cases.join("\n")}
  esac
  [[ $2 == -* ]] && words=$flags
  COMPREPLY=($(compgen -W "$words" -- "$2"))
}
complete -o default -F _${root.name()} ${names.join(" ")}`;
}

function zsh(root: ToolCommand, names: string[]): string {
  const plain = (text: string) => text.replace(/[[\]:\\]/g, "\\$&");
  const action = (choices: readonly string[] = []) =>
    choices.length > 0 ? `(${choices.join(" ")})` : "_files";
  const cases = deepestFirst(root).map((command) => {
    const subcommands = command.subcommands().map((sub) => quoted(`${sub.name()}:${sub.summary()}`));
    if (subcommands.length > 0)
      return `    ${pattern(command)}) commands=(${subcommands.join(" ")}); _describe command commands ;;`;
    const specs = optionsOf(command).flatMap((option) =>
      flagsOf(option).map(
        (flag) =>
          `${flag}[${plain(option.description)}]${option.required ? `:value:${action(option.argChoices)}` : ""}`,
      ),
    );
    return `    ${pattern(command)}) _arguments ${[...specs, `*:argument:${action(argumentChoices(command))}`].map(quoted).join(" ")} ;;`;
  });
  return `#compdef ${names.join(" ")}
_${root.name()}() {
  local -a commands
  case "\${words[2,CURRENT-1]} " in
${cases.join("\n")}
  esac
}
if [[ $funcstack[1] == _${root.name()} ]]; then _${root.name()} "$@"; else compdef _${root.name()} ${names.join(" ")}; fi`;
}

function fish(root: ToolCommand, [name, ...others]: string[]): string {
  const lines = root.withDescendants().flatMap((command) => {
    const isGroup = command.subcommands().length > 0;
    // In a group nothing may follow its name; in a command anything may.
    const regex = `^\\S+ ${pathOf(command)
      .map((word) => `${word} `)
      .join("")}${isGroup ? "\\z" : ""}`;
    const here = `complete -c ${name} -n ${quoted(`string match -qr "${regex}" -- (echo (commandline -opc))" "`)}`;
    return [
      ...command.subcommands().map((sub) => `${here} -f -a ${sub.name()} -d ${quoted(sub.summary())}`),
      ...argumentChoices(command).map((choice) => `${here} -f -a ${choice}`),
      ...optionsOf(command).map(({ short, long, required, argChoices, description }) => {
        const value = argChoices ? ` -x -a ${quoted(argChoices.join(" "))}` : required ? " -r" : "";
        return `${here}${short ? ` -s ${short.slice(1)}` : ""} -l ${long?.slice(2)}${value} -d ${quoted(description)}`;
      }),
    ];
  });
  return [...lines, ...others.map((other) => `complete -c ${other} -w ${name}`)].join("\n");
}

const SHELLS = { bash, zsh, fish };

/** `names` are those that the tool is installed under. `loadTree` gives all of its commands. */
export function defineCompletion(
  command: ToolCommand,
  io: Output,
  names: string[],
  loadTree: () => Promise<ToolCommand>,
): void {
  const [name] = names;
  command
    .description("Print a script that completes commands and options in your shell.")
    .addArgument(command.createArgument("<shell>", "the shell").choices(Object.keys(SHELLS)))
    .example(`source <(${name} completion bash)`, "In ~/.bashrc; likewise zsh in ~/.zshrc, after compinit")
    .example(`${name} completion fish > ~/.config/fish/completions/${name}.fish`, "Once, for fish")
    .action(async (shell: keyof typeof SHELLS) => {
      const script = SHELLS[shell](await loadTree(), names);
      await io.result({ script }, () => script);
    });
}
