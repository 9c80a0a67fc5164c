import { expect, it } from "vitest";
import { alignColumns } from "../../src/cli/columns.ts";

it("does not count colours in a cell's width", () => {
  const red = "\x1b[31mab\x1b[39m";
  expect(
    alignColumns([
      [red, 1],
      ["abcd", ""],
    ]),
  ).toEqual([`${red}    1`, "abcd"]);
});

it("keeps the columns of earlier pages", () => {
  const widths: number[] = [];
  alignColumns([["abcd", 1]], widths);
  expect(alignColumns([["a", 2]], widths)).toEqual(["a     2"]);
});
