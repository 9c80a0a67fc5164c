import { symlinkSync } from "node:fs";
import { expect, it } from "vitest";
import { readProcessStat } from "../../src/core/process-stat.ts";
import { Sandbox } from "../support/sandbox.ts";

it.runIf(process.platform === "linux")("reads a process whose name looks like further fields", async () => {
  const sandbox = new Sandbox();
  const name = "a) Z 1 (b";
  symlinkSync(process.execPath, sandbox.path(name));
  const { child, finished } = sandbox.start([sandbox.path(name), "--eval", "setTimeout(() => {}, 60_000)"]);
  const ours = readProcessStat(process.pid)!;
  const its = readProcessStat(child.pid!)!;
  expect(its).toMatchObject({ name, isZombie: false, parent: process.pid, session: ours.session });
  expect(its.startTicks).toBeGreaterThan(ours.startTicks);
  child.kill();
  await finished;
  expect(readProcessStat(child.pid!)).toBeUndefined();
});
