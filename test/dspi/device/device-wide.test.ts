import { describe, expect, test } from "vitest";
import { readDeviceWide, writeDeviceWide } from "../../../src/dspi/device/device-wide.ts";
import { RP2040, RP2350 } from "../../../src/dspi/protocol/chips.ts";
import { bench } from "./bench.ts";

const DAC_MUTE = { enabled: true, activeLow: true, pin: 22, holdMs: 5, releaseMs: 0 };

describe.each([
  { dialect: "flat", chip: RP2040 },
  { dialect: "paged", chip: RP2350 },
] as const)("$dialect firmware", (model) => {
  test("writes the device-wide settings that differ, with one flash write each", async () => {
    const { device, job, simulator, memory } = await bench(model);
    let flashWrites = 0;
    simulator.core.on("record", ({ event }) => {
      if (event === "flash") flashWrites++;
    });
    const before = await job(() => readDeviceWide(device));
    expect(before).toMatchObject({ wiring_persistence: "preset", master_volume_persistence: "device" });
    const settings = {
      wiring_persistence: "device",
      master_volume_persistence: "device",
      dac_mute: DAC_MUTE,
    } as const;
    await job(() => writeDeviceWide(device, { settings }));
    await job(() => writeDeviceWide(device, { settings }));
    expect([memory.wiringInPresets, flashWrites]).toEqual([false, 2]);
    expect(await job(() => readDeviceWide(device))).toEqual({ ...before, ...settings });
  });
});

test("firmware for which codes 56 and 57 are a channel's mute gets neither", async () => {
  const { device, job, simulator } = await bench({ dialect: "flat" });
  const commands: unknown[] = [];
  simulator.core.on("record", ({ command }) => commands.push(command));
  expect(await job(() => readDeviceWide(device))).not.toHaveProperty("name");
  const { lacking } = await job(() => writeDeviceWide(device, { settings: { name: "Den", latency_ms: 2 } }));
  expect(lacking).toEqual(["device.name", "latency"]);
  expect(commands.join()).toContain("GET_ALL_PARAMS");
  expect(commands.join()).not.toMatch(/CHANNEL_MUTE|LATENCY/);
});

test("a late flat build that fails the probe is never sent code 56", async () => {
  const { set, memory, events } = await bench({ dialect: "flat" });
  memory.live[0] = 32;
  for (const line of ["device.name Den", "latency 2"]) await expect(set(line)).rejects.toThrow(/too old/);
  expect(events("request").map(({ command }) => command)).toContain("GET_CHANNEL_MUTE");
  expect(events("request").filter(({ type }) => type === "set")).toEqual([]);
});
