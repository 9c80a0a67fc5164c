import { describe, expect, it } from "vitest";
import { enterBootloader } from "../../../src/dspi/device/bootloader.ts";
import { resetDevice } from "../../../src/dspi/device/reset.ts";
import { RP2040 } from "../../../src/dspi/protocol/chips.ts";
import type { SimulatorOptions } from "../../../src/dspi/sim/simulator.ts";
import { DIALECTS, MODELS } from "../rig.ts";
import { bench } from "./bench.ts";

/** A device whose tweeter has a crossover, and keeps it over a restart. */
async function twoWay(options: SimulatorOptions) {
  const sim = await bench(options);
  await sim.set("output.1.crossover.1 lr4-hp 2500 volume -7 master-volume -3 output.1.type i2s source spdif");
  sim.memory.slots[0] = Buffer.from(sim.memory.live);
  sim.states.length = sim.record.length = 0;
  const isExposed = (bulk: Buffer) =>
    sim.held("output.1.crossover.1", bulk).type === 0 &&
    !sim.held("mute", bulk).value &&
    sim.held("master-volume", bulk).value !== -128;
  return { ...sim, isExposed, reset: () => sim.job(() => resetDevice(sim.device, undefined, sim.log)) };
}

describe.each(MODELS)("$dialect firmware on an $chip.name", (model) => {
  it("is silent throughout a reset, ends muted at the same volumes, and can be taken back", async () => {
    const { reset, held, states, isExposed, settings, undo, events } = await twoWay({
      ...model,
      usbResetsVolume: true,
    });
    const before = settings();
    await reset();
    expect(held("output.1.crossover.1").type).toBe(0);
    expect(["mute", "volume", "master-volume", "output.1.type"].map((name) => held(name).value)).toEqual([
      true,
      -7,
      -3,
      0,
    ]);
    await undo();
    expect([settings(), states.filter(isExposed), events("flash")]).toEqual([before, [], []]);
  });

  it("sends the bootloader command once, and believes only silence", async () => {
    const { device, job, control, record } = await bench(model);
    device.session.timeoutMs = 60;
    await control("fault dropped,on=BOOTLOADER");
    await expect(job(() => enterBootloader(device))).rejects.toMatchObject({ outcome: "failed" });
    const { drive } = await job(() => enterBootloader(device));
    expect(drive).toBe(model.chip === RP2040 ? "RPI-RP2" : "RP2350");
    expect(record.filter(({ command }) => /BOOTLOADER/.test(String(command)))).toHaveLength(1);
  });
});

describe.each(DIALECTS)("a reset of %s firmware", (dialect) => {
  it.each(["lost", "ignored", "silent"])("is never loud when its command is %s", async (fault) => {
    const { reset, control, states, isExposed, settings, undo, simulator } = await twoWay({
      dialect,
      chip: RP2040,
    });
    const before = settings();
    await control(`fault ${fault},on=FACTORY_RESET`);
    const { outcome = "ok" } = await reset().catch((error) => error);
    expect(outcome).toBe(fault === "lost" ? "ok" : "uncertain");
    simulator.faults.clear();
    await undo(true);
    expect([settings(), states.filter(isExposed)]).toEqual([before, []]);
  });

  it("never leaves the crossover gone and the sound on, wherever the device restarts", async () => {
    const clean = await twoWay({ dialect, chip: RP2040 });
    await clean.reset();
    await Promise.all(
      clean.events("request").map(async (_, after) => {
        const { reset, control, memory, isExposed, held } = await twoWay({ dialect, chip: RP2040 });
        await control(`fault restart,after=${after},ms=0`);
        const { outcome = "ok" } = await reset().catch((error) => error);
        expect(isExposed(memory.live), `after ${after}`).toBe(false);
        if (outcome === "ok")
          expect([held("mute").value, held("output.1.crossover.1").type]).toEqual([true, 0]);
      }),
    );
  });
});
