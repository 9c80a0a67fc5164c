import wrapAnsi from "wrap-ansi";

/** Breaks text to fit a terminal, where its first line starts at column `indent` and the rest line up below. */
export const wrap = (text: string, columns: number | undefined, indent = 0) =>
  columns === undefined
    ? text
    : wrapAnsi(text, Math.max(20, columns - indent)).replaceAll("\n", `\n${" ".repeat(indent)}`);
