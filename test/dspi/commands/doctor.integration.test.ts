import { symlinkSync } from "node:fs";
import { expect, it } from "vitest";
import { checkConsole } from "../../../src/dspi/doctor/host.ts";
import { checkFirmware } from "../../../src/dspi/doctor/line.ts";
import type { Finished } from "../../support/sandbox.ts";
import { dspiSandbox, rig } from "../rig.ts";

/** The checks that did not pass, by name. */
function problems({ json, code }: Finished) {
  const found = json.checks.filter(({ status }: any) => status !== "ok");
  expect(code).toBe(found.some(({ status }: any) => status === "failed") ? 3 : 0);
  for (const { advice } of found) expect(advice.length).toBeGreaterThan(0);
  return Object.fromEntries(
    found.map(({ check, detail, advice }: any) => [check, [detail, ...advice].join("\n")]),
  );
}

it("passes a healthy link, changes nothing, and points to a race", async () => {
  const { dspi, events } = await rig({ dialect: "flat" });
  const { code, stdout } = await dspi("doctor");
  expect(code).toBe(0);
  expect(stdout).toMatch(/1\.1\.6 .* flat dialect[\s\S]*100 of 100[\s\S]*race/);
  expect(events("flash")).toEqual([]);
});

it("finds a missing port", async () => {
  expect(problems(await dspiSandbox().dspi("doctor", "--port=ttyNothing", "--json"))).toEqual({
    port: expect.stringContaining("no port"),
  });
});

it.each([
  ["other", ["holder"]],
  ["agetty", ["holder", "console"]],
])("finds a program called %s on the port", async (name, checks) => {
  const { dspi, sandbox, port } = await rig();
  symlinkSync("/bin/sh", sandbox.path(name));
  const other = sandbox.start([sandbox.path(name), "-c", 'exec 3<"$0"; echo ready; read line <&3', port]);
  await expect.poll(other.stdout).toContain("ready");
  expect(Object.keys(problems(await dspi("doctor", "--json")))).toEqual(checks);
});

it("finds the kernel's console on the UART", () => {
  const consoles = "tty1                 -WU (EC p  )    4:1\nttyAMA0              -W- (E  p a)  204:64\n";
  expect(checkConsole("/dev/ttyAMA0", undefined, consoles).status).toBe("failed");
  expect(checkConsole("/dev/ttyAMA1", undefined, consoles).status).toBe("ok");
});

it("gives the UART being off as the first cause of silence", async () => {
  const { dspi } = await rig({ uartEnabled: false });
  const { answer } = problems(await dspi("doctor", "--json", "--timeout=100"));
  expect(answer.split("\n").slice(0, 2)).toEqual([
    expect.stringContaining("silent"),
    expect.stringContaining("UART off"),
  ]);
  expect(answer).toContain("--scan");
});

it.each([[[]], [["lost,on=SYS.SERIAL,rate=1"]]])(
  "finds the baud rate with --scan, despite the faults %j",
  async (faults) => {
    const { dspi, control } = await rig({ baud: 460_800, checksBaud: true });
    for (const fault of faults) await control(`fault ${fault}`);
    expect(problems(await dspi("doctor", "--scan", "--json"))).toEqual({
      "baud rate": expect.stringContaining("--baud 460800"),
    });
  },
);

it.each([
  [["echo,rate=1", "dropped,rate=1"], "echo", "TX and RX are joined"],
  [["corrupt,rate=1"], "answer", "no good reply"],
  [["corrupt,rate=0.05"], "errors", "replies damaged"],
  [["damaged,rate=0.05"], "errors", "requests damaged"],
  [["late,rate=1,ms=16"], "round trip", "latency_timer"],
  [["silent,after=30"], "errors", "then stopped"],
])("finds the faults %j", async (faults, check, words) => {
  const { dspi, control } = await rig();
  for (const fault of faults) await control(`fault ${fault}`);
  const found = problems(await dspi("doctor", "--json", "--timeout=200"));
  // On a busy machine the round trips really are slow.
  if (check !== "round trip") delete found["round trip"];
  expect(found).toEqual({ [check]: expect.stringContaining(words) });
});

it("finds firmware that is too old", () => {
  const status = (firmware: string) =>
    checkFirmware({ firmware, dialect: "flat", chip: "RP2040" } as any).status;
  expect(["1.1.4", "1.1.5", "1.1.10"].map(status)).toEqual(["failed", "ok", "ok"]);
});

it("does not blame the device for a wait in the owner's queue", async () => {
  const { dspi, start, events } = await rig({ faults: [{ kind: "stall", on: "SERIAL", ms: 50_000 }] });
  start(["status", "--timeout=55s"]);
  await expect.poll(() => events("fault")).toHaveLength(1);
  expect(problems(await dspi("doctor", "--wait=50ms", "--json"))).toEqual({
    holder: expect.stringContaining("still waiting"),
  });
});

it("does not blame the device for Ctrl-C", async () => {
  const { start, events, control } = await rig({ faults: [{ kind: "stall", on: "SERIAL", ms: 50_000 }] });
  const doctor = start(["doctor", "--timeout=55s", "--json"]);
  await expect.poll(() => events("fault")).toHaveLength(1);
  doctor.child.kill("SIGINT");
  await control("heal");
  expect((await doctor.finished).json.outcome).toBe("cancelled");
});
