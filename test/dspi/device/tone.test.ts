import { describe, expect, it } from "vitest";
import { startTone, stopTone } from "../../../src/dspi/device/diagnostics/tone.ts";
import {
  encodeToneConfig,
  SIGNAL_TYPES,
  type Signal,
  type ToneConfig,
} from "../../../src/dspi/protocol/tone.ts";
import { MODELS } from "../rig.ts";
import { bench } from "./bench.ts";

const TONE: ToneConfig = {
  signal: "pink",
  outputs: [2],
  inverted: [],
  levelDb: -30,
  durationMs: 2000,
  frequency: 1000,
};

it("lays the settings out as the firmware's manual does", () => {
  const config = encodeToneConfig({ ...TONE, signal: "sine", outputs: [1, 2], inverted: [2], levelDb: -20 });
  expect(config.toString("hex")).toBe(
    `01 00 0300 0200 00 00 0000a0c1 d0070000 0100 0000 00007a44${"00".repeat(12)}`.replaceAll(" ", ""),
  );
});

describe.each(MODELS)("on $dialect $chip.name", (model) => {
  it("gives every signal an end, and leaves the crossovers in", async () => {
    const { device, events, simulator } = await bench(model);
    const signals = Object.keys(SIGNAL_TYPES) as Signal[];
    for (const signal of signals) await startTone(device, { ...TONE, signal });
    expect(events("tone", "hazard")).toMatchObject(signals.map(() => ({ mask: 2, level_db: -30, ms: 2000 })));
    await stopTone(device);
    expect(simulator.core.tone.isPlaying()).toBe(false);
  });

  it("does not start with settings that the device did not take", async () => {
    const { device, events, control, simulator } = await bench(model);
    simulator.core.tone.config = encodeToneConfig({ ...TONE, levelDb: 0, durationMs: 0 });
    await control("fault ignored,on=CONFIG");
    await expect(startTone(device, TONE)).rejects.toThrow("not started");
    expect(events("tone")).toEqual([]);
  });

  it("makes up for the cuts that it misses, and will not pass round an input's high-pass", async () => {
    const { device, set } = await bench(model);
    await set("input.2.preamp -5 route.2.2.gain -12");
    expect(await startTone(device, TONE)).toEqual({ level_db: -47 });
    await set("input.2.band.1 high-pass 2kHz");
    await expect(startTone(device, TONE)).rejects.toThrow("2000 Hz high-pass of input 2");
    await expect(startTone(device, { ...TONE, signal: "sine" })).rejects.toThrow("bypass");
    await startTone(device, { ...TONE, signal: "sine", frequency: 3000 });
    await set("output.2.band.1 high-pass 2kHz");
    await startTone(device, TONE);
  });
});
