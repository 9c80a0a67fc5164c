import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { type HealthReading, readHealth } from "../../../src/dspi/device/diagnostics/health.ts";
import {
  compareLooks,
  hasRestarted,
  risesBetween,
} from "../../../src/dspi/device/diagnostics/health-changes.ts";
import { decodeHealth, healthReplyTo } from "../../../src/dspi/protocol/health.ts";
import { sample } from "../monitor/samples.ts";
import { MODELS } from "../rig.ts";
import { bench } from "./bench.ts";

// The simulator shares the client's table, so these bytes are laid out by hand from the firmware's manual.
it.each([
  [
    0x0320,
    0,
    "03 04 07 06 80bb0000 39050000 3200 0000",
    { spdif_state: "relocking", source: "spdif2", spdif_lock_losses: 6, spdif_parity_errors: 1337 },
  ],
  [
    0x0343,
    0,
    "03 01 01 0c 01 05 04 02 0301 0000 44ac0000 43ac0000",
    { adat_state: "locked", adat_lock_losses: 4, adat_slips: 2, adat_header_errors: 259 },
  ],
  [
    0x0c13,
    0,
    "03 01 03 02 80bb0000 7fbb0000 01 000000",
    { i2s_state: "locked", i2s_lock_losses: 2, i2s_slips: 1 },
  ],
  [0x0140, 0, "00804f12 00770100 7e04 0cfe 23 0a 0000", { sample_rate: 96_000, temperature_c: -5 }],
  [0x0141, 0, "01000000 02000000 03000000 01 01 0000", { usb_packets: 1, usb_overruns: 2 }],
  [
    0x0142,
    0,
    `02 03 0500 0c040119121f0000 0b05011f13200000 ${"00".repeat(16)} 010203040506 0000`,
    { sequence: 5, pair1_fill_percent: 25, pair2_highest_percent: 32, pdm_ring_fill_percent: 4 },
  ],
  [
    0x0143,
    0,
    "01000000 02000000 03000000 04000000 05000000 00000000",
    { output_underruns: 1, output_drops: 2, over_budget: 5 },
  ],
  [
    0x0144,
    0,
    "01000000 02000000 03000000 04000000",
    { pdm_ring_overruns: 1, pdm_ring_underruns: 2, pdm_dma_overruns: 3, pdm_dma_underruns: 4 },
  ],
  [
    0x0145,
    0,
    "01000000 02000000 03000000 04000000 05000000 06000000",
    { usb_gaps: 1, output_starvations: 2, pair1_starvations: 3, pair4_starvations: 6 },
  ],
  [0x0311, 0, "01 02 0000 006cdc02 6affffff", { measured_rate: 48_000, clock_trim_ppm: -1.5 }],
  [0x50, 8, "09000000", { usb_gaps: 9 }],
  [0x50, 22, "09000000", { usb_overruns: 9 }],
])("decodes command %d, selector %d", (code, value, hex, fields) => {
  const layout = healthReplyTo({ type: "get", code, value })!;
  const payload = Buffer.from(hex.replaceAll(" ", ""), "hex");
  expect(payload).toHaveLength(layout.operation.size!);
  expect(decodeHealth(layout, payload)).toMatchObject(fields);
});

describe.each(MODELS)("on $dialect $chip.name", (model) => {
  it.each([
    ["usb", "host"],
    ["usb", "clock"],
    ["usb", "load"],
    ["spdif", "cable"],
  ])("puts a dropout on %s down to the %s", async (source, cause) => {
    const { device, control, set, simulator } = await bench({ ...model, audio: true });
    await set(`source ${source}`);
    const before = await readHealth(device);
    simulator.core.bootedAt -= 10;
    expect(compareLooks(before, await readHealth(device))).toMatchObject({
      source,
      healthy: true,
      playing: true,
    });
    await control(`dropout ${cause} 60000`);
    const { findings, lock, buffers } = compareLooks(before, await readHealth(device));
    expect(new Set(findings.map((finding) => finding.cause))).toEqual(new Set([cause]));
    expect(lock).toBe(source === "usb" ? null : "relocking");
    expect(buffers).toHaveLength(model.chip.outputs >> 1);
  });

  it("sees a restart with no USB audio", async () => {
    const { device, control } = await bench(model);
    await readHealth(device);
    const before = await readHealth(device);
    await control("restart");
    expect(compareLooks(before, await readHealth(device)).findings).toMatchObject([{ cause: "power" }]);
  });
});

it("takes no wrapping count for a restart, and counts across the wrap", () => {
  const near = (limit: number) => fc.integer({ min: limit - 200, max: limit - 1 });
  const property = fc.property(
    near(2 ** 16),
    near(2 ** 32),
    fc.integer({ min: 1, max: 255 }),
    (sequence, count, by) => {
      const look = (step: number): HealthReading =>
        sample({
          sequence: (sequence + step) % 2 ** 16,
          usb_packets: (count + step) % 2 ** 32,
          counters: { usb_gaps: (count + step) % 2 ** 32 },
        });
      expect(hasRestarted(look(0), look(by))).toBe(false);
      expect(risesBetween(look(0), look(by))).toEqual({ usb_gaps: by });
    },
  );
  fc.assert(property, { seed: 18 });
});

it("does not blame outputs that run dry with no audio, or a counter that the device zeroed", () => {
  const before = sample({ counters: { pdm_ring_underruns: 5, output_starvations: 70 } });
  const after = sample({ counters: { pdm_ring_underruns: 48_005, output_starvations: 0 } });
  expect(compareLooks(before, after)).toMatchObject({ healthy: true, playing: false });
  expect(risesBetween(before, after)).toEqual({ pdm_ring_underruns: 48_000 });
  expect(compareLooks(before, { ...after, usb_packets: 1000 }).findings).toMatchObject([{ cause: "host" }]);
});
