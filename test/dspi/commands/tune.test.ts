import { expect, it } from "vitest";
import type { SettingReading } from "../../../src/dspi/device/settings/read.ts";
import { loudnessOf } from "../../../src/dspi/eq/loudness.ts";
import { FLAT_BAND } from "../../../src/dspi/protocol/filters/response.ts";
import { dspiSandbox } from "../rig.ts";

it("refuses without a terminal, or with one preset, before it starts an owner", async () => {
  const { dspi, owners } = dspiSandbox();
  const [piped, alone] = [await dspi("tune", "--port=sim"), await dspi("tune", "a.txt", "--port=sim")];
  expect([piped.code, piped.stdout, alone.code, owners()]).toEqual([1, "", 1, []]);
  expect(piped.stderr).toContain("needs a terminal");
  expect(alone.stderr).toContain("Name two presets");
});

it("weighs loudness as the ear does, along the routes that play", () => {
  const stereo: SettingReading[] = [1, 2].flatMap((side) => [
    { setting: `route.${side}.${side}`, values: { enabled: true, gain: 0 } },
    { setting: `input.${side}.band.1`, values: FLAT_BAND },
    { setting: `output.${side}.band.1`, values: FLAT_BAND },
  ]);
  const gainOf = (...more: SettingReading[]) =>
    loudnessOf([...stereo, ...more], 48_000) - loudnessOf(stereo, 48_000);
  const both = (name: string, values: SettingReading["values"]) =>
    [1, 2].map((side) => ({ setting: name.replace("N", `${side}`), values }));
  const boostAt = (freq: number) =>
    gainOf(...both("input.N.band.2", { ...FLAT_BAND, type: 1, freq, gain: 6, q: 1 }));
  expect(gainOf(...both("input.N.preamp", { value: -6 }))).toBeCloseTo(-6);
  expect(gainOf(...both("output.N.gain", { value: 2 }))).toBeCloseTo(2);
  expect(gainOf({ setting: "output.2.mute", values: { value: true } })).toBeCloseTo(-3.01);
  expect(boostAt(3000)).toBeGreaterThan(3 * boostAt(30));
});
