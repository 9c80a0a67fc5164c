import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { rig } from "../rig.ts";

/** A rig whose owners each run `code` before the program, and are counted. */
async function rigWithOwnerCode(code: string) {
  const bench = await rig();
  const { sandbox } = bench;
  const starts = sandbox.write("starts", "");
  const preload = `if (process.argv[1].endsWith("dspi-owner.js")) {
    require("node:fs").appendFileSync(${JSON.stringify(starts)}, "x");
    ${code}
  }`;
  sandbox.env.NODE_OPTIONS = `--require ${sandbox.write("preload.cjs", preload)}`;
  return { ...bench, starts: () => readFileSync(starts).length };
}

it.each([
  ["crashes", 'process.kill(process.pid, "SIGILL")', /bindings-cpp crashed .*SIGILL/],
  [
    "cannot be loaded",
    'throw new Error("wrong ELF class")',
    /bindings-cpp cannot be loaded .*wrong ELF class/,
  ],
])("starts one owner when the serial module %s, and says how to rebuild it", async (_, fault, message) => {
  const { dspi, starts } = await rigWithOwnerCode(`process.dlopen = () => { ${fault} };`);
  expect((await dspi("status", "--json")).json).toMatchObject({
    outcome: "unreachable",
    message: expect.stringMatching(message),
    hint: expect.stringContaining("npm rebuild @serialport/bindings-cpp --build-from-source"),
  });
  expect(starts()).toBe(1);
});

it("starts one owner when it ends without a word", async () => {
  const { dspi, starts } = await rigWithOwnerCode("process.exit(9);");
  const { code, stderr } = await dspi("status");
  expect([code, stderr, starts()]).toEqual([2, expect.stringContaining("exit status 9"), 1]);
});

const DEFECT = 'function defect() { throw new TypeError("a defect"); }';
const whenReadingSerial = (fault: string) => `const { toString } = Buffer.prototype;
  Buffer.prototype.toString = function (...args) {
    if (this.length === 16 && this.includes("51AB")) ${fault};
    return toString.apply(this, args);
  };`;

it.each([
  [
    "as it starts",
    'require("node:fs").linkSync = (from) => { if (from.includes("@" + process.pid)) defect(); };',
  ],
  ["in a job", whenReadingSerial("defect()")],
  ["outside any job's code", whenReadingSerial("queueMicrotask(defect)")],
])("traces the stack of an unexpected error in the owner %s", async (_, code) => {
  const { dspi } = await rigWithOwnerCode(DEFECT + code);
  const result = await dspi("status", "--trace");
  expect(result.stderr).toMatch(/event=crashed stack="TypeError: a defect\\n +at .*defect/);
});

it("uses an owner that was slow to start, in the command that started it and in one that waited", async () => {
  const { dspi, starts } = await rigWithOwnerCode(
    "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 12_500);",
  );
  const results = await Promise.all([dspi("status"), dspi("status")]);
  expect([...results.map(({ code }) => code), starts()]).toEqual([0, 0, 1]);
});
