import { expect, it } from "vitest";
import { Sandbox } from "../support/sandbox.ts";

/** Each prints what its shell offers for the line in $LINE. */
const COMPLETERS = {
  bash: `eval "$($TOOL completion bash)"
    read -ra COMP_WORDS <<<"$LINE"; [[ $LINE == *' ' ]] && COMP_WORDS+=(''); COMP_CWORD=$((\${#COMP_WORDS[@]} - 1))
    _$TOOL $TOOL "\${COMP_WORDS[COMP_CWORD]}" "\${COMP_WORDS[COMP_CWORD-1]}"; echo "\${COMPREPLY[*]}"`,
  fish: '$TOOL completion fish | source; complete -C "$LINE"',
  zsh: `zmodload zsh/zpty; zpty shell zsh -f -i
    zpty -w shell 'autoload -U compinit; compinit -u -D; source <($TOOL completion zsh); show() { print "<$BUFFER>DO""NE" }; zle -N show; bindkey ^T show'
    zpty -wn shell "$LINE"$'\\t\\C-t'; zpty -r shell screen '*>DONE*'; print -r -- "\${screen##*<}"`,
};

it.each(Object.entries(COMPLETERS))("completes commands, options and values in %s", async (shell, script) => {
  const sandbox = new Sandbox();
  for (const [LINE, expected] of [
    ["dspi app", "apply"],
    ["dspi owner sto", "stop"],
    ["dspi burst vocal --unsa", "--unsafe"],
    ["dspi sim --dialect pa", "paged"],
    ["optocam recl", "reclaim"],
    ["optocam dead retry --jso", "--json"],
  ]) {
    const { stdout, stderr } = await sandbox.run([shell, "-c", script], {
      env: { LINE, TOOL: LINE.split(" ")[0], TERM: "xterm" },
    });
    expect([stdout, stderr], LINE).toEqual([expect.stringContaining(expected), ""]);
  }
});
