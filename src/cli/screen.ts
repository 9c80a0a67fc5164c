// Full-screen commands: the alternate screen, single keys, redrawing, and putting the terminal back.
import { writeFileSync } from "node:fs";
import { emitKeypressEvents, type Key } from "node:readline";
import { unless } from "../core/errno.ts";
import { Failure } from "../core/failure.ts";
import type { Output } from "./output.ts";
import { stopSignal } from "./signals.ts";

/** The alternate screen, with no cursor, and with long lines cut off rather than wrapped. */
const ENTER = "\x1b[?1049h\x1b[?25l\x1b[?7l";
const LEAVE = "\x1b[0m\x1b[?7h\x1b[?25h\x1b[?1049l";
const CLEAR = "\x1b[2J";
/** What a serial console, which reports no size, is taken to have. */
const USUAL_SIZE = { columns: 80, rows: 24 };

export type Size = typeof USUAL_SIZE;

export interface View {
  /** The lines of the whole screen. Text from a device, file or queue must go through `printable` first. */
  draw(size: Size): string[];
  /** `key` is a character such as `a`, `A` or `+`, or a name such as `up`, `space`, `tab` or `shift-up`. */
  onKey?(key: string): void;
}

export interface Screen {
  /** Aborts on `q`, Ctrl-C, Ctrl-D, SIGTERM or a hang-up. The work should then finish and return. */
  signal: AbortSignal;
  /** Draws the view again soon. A key or a resize does so by itself. */
  redraw(): void;
}

/** Call this before any other work. `hint` says what a script can use instead. */
export function requireTerminal(io: Output, hint: string): void {
  if (!process.stdin.isTTY || !io.stdout.isTerminal || process.env.TERM === "dumb")
    throw new Failure("invalid", "This command fills the screen, so it needs a terminal.", { hint });
  if (io.options.trace && io.stderr.isTerminal)
    throw new Failure("invalid", "--trace would write over the screen.", { hint: "Add 2>trace.log." });
}

function keyName({ sequence = "", name = "", ctrl, meta, shift }: Key): string {
  if (/^[!-~]$/.test(sequence)) return sequence;
  return `${ctrl ? "ctrl-" : ""}${meta && name !== "escape" ? "alt-" : ""}${shift ? "shift-" : ""}${name}`;
}

/** Shows `view` for as long as `work` runs. However that ends, the terminal is as it was before. */
export async function withScreen<Result>(
  io: Output,
  view: View,
  work: (screen: Screen) => Promise<Result>,
): Promise<Result> {
  const { stdin } = process;
  const stdout = io.stdout.node();
  const quit = new AbortController();
  // After a hang-up the terminal is gone, but the work must still be able to finish.
  const write = (text: string) => unless(["EIO"], () => writeFileSync(1, text));
  let shown: string[] = [];
  let drawing: NodeJS.Immediate | undefined;
  let isOpen = true;

  function draw(): void {
    drawing = undefined;
    const size = { columns: stdout.columns || USUAL_SIZE.columns, rows: stdout.rows || USUAL_SIZE.rows };
    const lines = view.draw(size);
    const next = Array.from({ length: size.rows }, (_, row) => lines[row] ?? "");
    // Only the lines that differ are sent, which matters over SSH or a serial console.
    const changes = next.map((line, row) => (line === shown[row] ? "" : `\x1b[${row + 1}H\x1b[2K${line}`));
    write(changes.join(""));
    shown = next;
  }
  function redraw(): void {
    if (isOpen) drawing ??= setImmediate(draw);
  }
  function drawAfresh(): void {
    shown = [];
    write(CLEAR);
    redraw();
  }
  function onKeypress(_: string, pressed: Key): void {
    const key = keyName(pressed);
    // Raw mode turns Ctrl-C into a key. As a signal again, a second one ends work that is slow to finish.
    if (key === "ctrl-c") process.kill(process.pid, "SIGINT");
    else if (key === "q" || key === "ctrl-d") quit.abort();
    else if (key === "ctrl-l") drawAfresh();
    else if (!quit.signal.aborted) view.onKey?.(key);
    redraw();
  }
  const stop = () => quit.abort();
  function restore(): void {
    if (!isOpen) return;
    isOpen = false;
    clearImmediate(drawing);
    stdout.off("resize", drawAfresh);
    stdin.off("keypress", onKeypress).setRawMode(false).pause();
    write(LEAVE);
  }

  // The monitor runs before a crash is reported, so that the report lands on the ordinary screen.
  process.once("exit", restore).once("uncaughtExceptionMonitor", restore);
  stopSignal().addEventListener("abort", stop);
  emitKeypressEvents(stdin);
  stdin.on("error", stop).on("end", stop).on("keypress", onKeypress).setRawMode(true).resume();
  stdout.on("resize", drawAfresh);
  write(ENTER);
  drawAfresh();
  try {
    return await work({ signal: quit.signal, redraw });
  } finally {
    restore();
  }
}
