import { expect, it } from "vitest";
import { DIALECTS, dspiSandbox, rig } from "../rig.ts";

it.each(DIALECTS)("reads freely and writes only with --force, on %s firmware", async (dialect) => {
  const { dspi } = await rig({ dialect });
  const volume = async () => (await dspi("raw", "master-volume", "--json")).json.arguments["master-volume"];
  expect((await dspi("raw", "master_volume", "--data=00 00 20 c1")).code).toBe(1);
  expect(await volume()).toBe(-20);
  expect((await dspi("raw", "master_volume", "--data=00 00 20 c1", "--force")).code).toBe(0);
  expect(await volume()).toBe(-10);
  const { stdout } = await dspi("raw", dialect === "flat" ? "93" : "0x213", "--value=1");
  expect(stdout).toContain("rx OK name=vocal");
});

it("keeps from flat firmware its changing GETs, unknown codes and every paged frame", async () => {
  const { dspi, simulator, memory } = await rig({ dialect: "flat" });
  const heard: Buffer[] = [];
  simulator.uart.on("received", (bytes) => heard.push(bytes));
  for (const args of [
    ["PRESET_DELETE"],
    ["53"],
    ["01"],
    ["0551"],
    ["0892", "--force"],
    ["ROUTE.MASTER_VOLUME_MODE", "--force"],
  ])
    expect((await dspi("raw", ...args, "--json")).json.outcome).toBe("invalid");
  // Only the probe.
  expect(new Set(heard.map((bytes) => bytes[2]))).toEqual(new Set([0x10]));
  expect((await dspi("raw", "preset_load", "--value=2", "--force")).code).toBe(0);
  await expect.poll(() => memory.active).toBe(2);
});

it("fails on a refusal, and is uncertain about an unanswered change, which it sends once", async () => {
  const { dspi, events } = await rig({ faults: [{ kind: "lost", on: "PRESET_LOAD" }] });
  const refused = await dspi("raw", "0213", "--value=77", "--json");
  expect([refused.code, refused.json.status]).toEqual([3, "ADDRESS"]);
  expect((await dspi("raw", "preset_load", "--value=1", "--force", "--timeout=300")).code).toBe(5);
  expect(events("load")).toHaveLength(1);
});

it("lists commands and refuses an oversize payload with no device", async () => {
  const { dspi } = dspiSandbox();
  expect((await dspi("raw", "--list", "preset_load")).stdout).toMatch(/flat +get +91 +PRESET_LOAD +flash/);
  expect((await dspi("raw", "A1", "--data", "00".repeat(8193))).stderr).toContain("8192 bytes at most");
});
