import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { RP2040, RP2350 } from "../../../src/dspi/protocol/chips.ts";
import { rig } from "../rig.ts";

const SUBWOOFER =
  "output.pdm.enabled on output.pdm.gain -7 output.pdm.crossover.1 lr4-lp 80 route.2.pdm on -6dB output.pdm.delay 2";

const quickRig = (chip: typeof RP2040) => rig({ chip, paced: false, audio: false });

it.each([
  [RP2040, RP2350, true],
  [RP2040, RP2350, false],
  [RP2350, RP2040, true],
  [RP2350, RP2040, false],
])(
  "takes the subwoofer from an $0.name to an $1.name's PDM (the file names its chip: $2)",
  async (source, target, hasMeta) => {
    const [from, to] = [await quickRig(source), await quickRig(target)];
    await from.dspi("set", ...SUBWOOFER.split(" "), "loudness.outputs", `1,${source.outputs}`);
    if (source === RP2350) await from.dspi("set", "output.5.gain", "3");
    await from.dspi("export", "sub.dspipreset");
    const { meta, ...document } = JSON.parse(readFileSync(from.sandbox.path("sub.dspipreset"), "utf8"));
    const file = to.sandbox.write(
      "sub.dspipreset",
      JSON.stringify(hasMeta ? { meta, ...document } : document),
    );
    expect((await to.dspi("apply", file)).stderr).toBe("");
    const pdm = target.outputs;
    expect((await to.dspi("get", "output", "route", "loudness", "--json")).json.settings).toMatchObject({
      [`output.${pdm}.enabled`]: true,
      [`output.${pdm}.gain`]: -7,
      [`output.${pdm}.delay`]: 2,
      [`output.${pdm}.crossover.1`]: { type: "lr4-lp", freq: 80 },
      [`route.2.${pdm}`]: { enabled: true, gain: -6 },
      "loudness.outputs": [1, pdm],
      ...(target === RP2350 && {
        "output.5.gain": 0,
        "output.5.crossover.1": { type: "flat" },
        "route.2.5": { enabled: false },
      }),
    });
  },
);

it.each([
  [RP2350, "[Output 4: PDM]", "output.9.crossover.1"],
  [RP2350, "[Output 4: Rear L]", "output.5.crossover.1"],
  [RP2040, "[Output 8: Sub]", "output.5.crossover.1"],
  [RP2040, "[SPDIF 3 L]", undefined],
])("on an $0.name, puts a filter export's $1 on $2", async (chip, header, setting) => {
  const { dspi, sandbox } = await quickRig(chip);
  const { json } = await dspi(
    "diff",
    sandbox.write("p.txt", `${header}\nXover 1: ON LR4LP Fc 80 Hz`),
    "--json",
  );
  if (setting) expect(json.changes).toMatchObject([{ setting }]);
  else expect(json.message).toContain("S/PDIF output that an RP2040 lacks");
});

it("reads the wiring of an older Windows file, and leaves alone what such a file does not hold", async () => {
  const { dspi, sandbox, events, memory } = await quickRig(RP2350);
  const base64 = (...pins: number[]) => Buffer.from(pins).toString("base64");
  const io = {
    outputPins: base64(11, 7, 8, 9, 10),
    spdifRxPins: base64(5, 20, 21, 27),
    dacHwMute: { enabled: false, activeLow: true, pin: 255, holdMs: 5, releaseMs: 0 },
  };
  sandbox.write(
    "old.dspipreset",
    JSON.stringify({ schemaVersion: 1, channels: [{ channelId: 0, delayMs: 0 }], io }),
  );
  await dspi("set", "input.1.channel-delay", "3");
  const { changes } = (await dspi("apply", "old.dspipreset", "--wiring", "--json")).json;
  expect(changes.map(({ setting }: any) => setting)).toEqual(["output.1.pin", "spdif.4.pin"]);
  expect([memory.live[817], memory.live[4726], events("flash")]).toEqual([11, 27, []]);
});

it("says which output and which pin of an RP2350's file an RP2040 cannot take", async () => {
  const [large, small] = [await quickRig(RP2350), await quickRig(RP2040)];
  const file = large.sandbox.path("large.dspipreset");
  await large.dspi("export", file);
  const { not_applied } = (await small.dspi("apply", file, "--json")).json;
  const parts = not_applied.map(({ part }: any) => part);
  expect(parts).toContain("the file's S/PDIF output 5");
  expect(parts).not.toContain("output.5");
  expect((await small.dspi("apply", file, "--wiring")).stderr).toMatch(
    /mck.pin: .*GPIO 21.*is for an RP2350/,
  );
});
