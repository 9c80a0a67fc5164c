import type { Paint } from "../../../core/paint.ts";
import { printable } from "../../../core/text.ts";

/** A result's notes, which may quote a file or a device. */
export const noteLines = (paint: Paint, notes: string[]) =>
  notes.map((note) => paint.yellow(printable(note)));
