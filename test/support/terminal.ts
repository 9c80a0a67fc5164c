// A real terminal of 80 x 24 for full-screen commands: a shell in a private tmux server.
import { expect } from "vitest";
import type { Sandbox } from "./sandbox.ts";

export async function openTerminal(sandbox: Sandbox) {
  const tmux = async (...args: string[]) =>
    (
      await sandbox.run(["tmux", "-u", "-f/dev/null", "-S", sandbox.path("tmux"), ...args], {
        env: { LANG: "C.UTF-8" },
      })
    ).stdout;
  await tmux("new-session", "-d", "-x80", "-y24", "sh");
  sandbox.defer(() => tmux("kill-server"));
  const screen = () => tmux("capture-pane", "-pJ");
  const press = (...keys: string[]) => tmux("send-keys", ...keys);
  const shows = (text: string | RegExp) => expect.poll(screen).toMatch(text);
  return {
    tmux,
    screen,
    press,
    shows,
    /** Starts a command. Its process ID goes to the file `pid` in the sandbox. */
    start: (command: string) =>
      press(
        `clear; was=$(stty -g); sh -c 'echo $$ >pid; exec ${command}'; echo "exit $? $([ $was = $(stty -g) ] && echo same) modes"`,
        "Enter",
      ),
    /** The command has ended, and the terminal has its modes, its ordinary screen, its cursor and its wrapping. */
    async endsRestored(exit: number) {
      await shows(`exit ${exit} same modes`);
      expect(await tmux("display", "-p", "#{alternate_on}#{cursor_flag}#{wrap_flag}")).toBe("011\n");
    },
  };
}
