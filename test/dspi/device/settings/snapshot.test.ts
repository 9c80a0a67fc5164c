import { describe, expect, it } from "vitest";
import { restoreSnapshot, takeSnapshot } from "../../../../src/dspi/device/settings/snapshot.ts";
import { applySlot } from "../../../../src/dspi/device/slots/apply-slot.ts";
import { PARAMETERS } from "../../../../src/dspi/protocol/settings/parameters.ts";
import { connectSimulator, MODELS } from "../../rig.ts";

describe.each(MODELS)("$dialect firmware on an $chip.name", (model) => {
  it("brings back unsaved edits and the volume after a load, without loading a slot", async () => {
    const { device, memory, events, control } = await connectSimulator({
      ...model,
      paced: false,
      audio: false,
    });
    memory.live[PARAMETERS.band.offset((model.chip.inputs << 8) | 20)] = 35;
    memory.live.writeFloatLE(-30, PARAMETERS.outputGain.offset(1));
    await control("volume -12.5");
    const snapshot = JSON.parse(JSON.stringify(await takeSnapshot(device)));
    await applySlot(device, { selector: "vocal", volumes: true });
    expect(await restoreSnapshot(device, snapshot)).toEqual({ changed: 11, attempts: 1, unrestored: [] });
    expect((await takeSnapshot(device)).bulk).toBe(snapshot.bulk);
    expect(events("load", "hazard")).toHaveLength(1);
  });
});

it("names a section that differs and that it cannot write", async () => {
  const { device, memory } = await connectSimulator({ paced: false });
  const snapshot = await takeSnapshot(device);
  memory.live[817] = 11;
  expect(await restoreSnapshot(device, snapshot)).toMatchObject({ changed: 0, unrestored: ["output pins"] });
});
