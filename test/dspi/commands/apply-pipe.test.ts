import { expect, it } from "vitest";
import { rig } from "../rig.ts";

const PRESET = "Preamp: -4 dB\nFilter 1: ON PK Fc 100 Hz Gain 3 dB Q 1\n";
const preampOf = (live: Buffer) => live.readFloatLE(4668);

it.each([
  "dspi apply - <eq.txt",
  "cat eq.txt | dspi apply -",
  "cat eq.txt | dspi apply /dev/stdin",
  "dspi apply <(cat eq.txt)",
  "mkfifo pipe; (sleep 0.3; cat eq.txt >pipe) & dspi apply ./pipe",
])("applies a preset given as: %s", async (line) => {
  const { sandbox, memory } = await rig();
  sandbox.write("eq.txt", PRESET);
  expect([(await sandbox.run(["bash", "-c", line])).stderr, preampOf(memory.live)]).toEqual(["", -4]);
});

it("refuses an empty or endless stream", async () => {
  const { sandbox } = await rig();
  for (const line of ["dspi apply - </dev/null", "yes | dspi apply -", "dspi apply /dev/zero"])
    expect((await sandbox.run(["sh", "-c", line])).code, line).toBe(1);
});

it.each([
  ["SIGINT", "- <pipe"],
  ["SIGTERM", "./pipe"],
] as const)("ends on %s while the writer of %s keeps it open", async (signal, source) => {
  const { sandbox, memory } = await rig();
  await sandbox.run(["mkfifo", "pipe"]);
  const apply = sandbox.start(["sh", "-c", `exec dspi apply --json ${source}`]);
  // More than a pipe holds, so that the writer goes on only once the command is reading.
  sandbox.write("eq.txt", PRESET + "# note\n".repeat(30_000));
  const writer = sandbox.start(["sh", "-c", "exec 3>pipe; cat eq.txt >&3; echo written; exec sleep 60"]);
  await expect.poll(writer.stdout).toContain("written");
  apply.child.kill(signal);
  const { code, json } = await apply.finished;
  expect([code, json.outcome, preampOf(memory.live)]).toEqual([130, "cancelled", 0]);
});
