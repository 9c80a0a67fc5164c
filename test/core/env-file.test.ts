import { expect, it } from "vitest";
import { parseEnvFile } from "../../src/core/env-file.ts";

it.each([
  "My settings\nA=1\nB=two words",
  "A=1\n   \n\tB=two words  \n",
  "# a remark\rA=1\rB='two words'",
  'export a = 1 # one\r\nB="two words" # two\r\n',
])("reads %j as a clean file", (text) => {
  expect(parseEnvFile(text)).toEqual({ A: "1", B: "two words" });
});

it("keeps every character of a password, and an empty value empty", () => {
  expect(parseEnvFile('A=pa#ss=$x\nB="a \\"b\\" # c"\nC= # unset\nD=#1')).toEqual({
    A: "pa#ss=$x",
    B: 'a "b" # c',
    C: "",
    D: "#1",
  });
});

it.each(["DSPI_PORT: sim", 'OPTOCAM_TO_PASSWORD="secret'])(
  "names the line of %j without showing it",
  (line) => {
    expect(() => parseEnvFile(`A=1\n${line}`)).toThrow(/^line 2 is not NAME=value$/);
  },
);
