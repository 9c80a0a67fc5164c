import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { boardWith, valueOn } from "../../../../src/dspi/device/settings/board.ts";
import { readSettings } from "../../../../src/dspi/device/settings/read.ts";
import { orderWiring } from "../../../../src/dspi/device/settings/wiring-order.ts";
import { CHIPS, RP2350 } from "../../../../src/dspi/protocol/chips.ts";
import { type Board, claims, wiringRefusal } from "../../../../src/dspi/protocol/settings/pin-rules.ts";
import { DAC_MUTE, isWiring, wiringOf } from "../../../../src/dspi/protocol/settings/wiring.ts";
import { readable } from "../../../../src/dspi/settings/readable.ts";
import { factoryBlock } from "../../../../src/dspi/sim/memory.ts";
import { MODELS } from "../../rig.ts";
import { bench } from "../bench.ts";

async function board(model: (typeof MODELS)[number]) {
  const sim = await bench(model);
  const get = async (...names: string[]) => {
    const { readings } = await sim.job(() => readSettings(sim.device, { names }));
    return readings.map(({ setting, values }) => readable(setting, values));
  };
  /** Gives the failure, having checked that nothing was written. */
  const refusal = async (line: string) => {
    const [states, flashWrites] = [sim.states.length, sim.events("flash").length];
    const failure = await sim.set(line).catch((error) => error);
    expect([failure.outcome, sim.states.length, sim.events("flash").length]).toEqual([
      "invalid",
      states,
      flashWrites,
    ]);
    return failure;
  };
  return { ...sim, get, refusal };
}

describe.each(MODELS)("$dialect firmware on an $chip.name", (model) => {
  it("sets types, pins, clocks and inputs by name, muted, with no flash write, and takes them back", async () => {
    const { set, get, undo, settings, states, held, events } = await board(model);
    const before = settings();
    await set(
      "output.2.type i2s output.1.pin GP11 i2s.bck-pin 18 mck.enabled on mck.multiplier 256 i2s.input.rate 44.1kHz spdif.inputs 2 i2s.clock slave",
    );
    expect(
      await get("output.1.type", "output.2.pin", "mck.enabled", "i2s.input.rate", "spdif.inputs"),
    ).toEqual(["i2s", 11, true, 44_100, [1, 2]]);
    const firstAsI2s = states.find((bulk) => held("output.1.type", bulk).value === 1);
    expect(held("output.1.mute", firstAsI2s).value).toBe(true);
    await undo();
    expect([settings(), events("flash")]).toEqual([before, []]);
  });

  it("names the pin, who has it and the free ones, and writes nothing", async () => {
    const { refusal, set } = await board(model);
    const taken = await refusal("volume -3 output.1.pin 7");
    expect(taken.message).toBe("output.1.pin: GPIO 7 is taken by output.3.pin.");
    expect(taken.fields.free_pins).toEqual(expect.arrayContaining([0, 11, 28]));
    for (const pin of [1, 5, 7, 10, 16, 17, 23]) expect(taken.fields.free_pins).not.toContain(pin);
    expect((await refusal("output.1.pin 16")).message).toContain("taken by the UART");
    expect((await refusal("output.1.pin 24")).message).toContain("GPIO 24 cannot be used");
    expect((await refusal("mck.pin 11")).message).toContain("the master clock needs GPIO");
    expect((await refusal("dac-mute on pin=6")).message).toContain("taken by output.1.pin");
    expect((await refusal("output.1.type i2s output.2.type spdif")).message).toContain("a pair");
    await set("output.3.pin 15");
    expect((await refusal("output.1.type i2s")).message).toBe(
      "i2s.bck-pin: GPIO 15 is taken by output.3.pin.",
    );
  });

  it("swaps two pins, and moves pins that are running", async () => {
    const { set, get, undo, settings } = await board(model);
    await set("output.pdm.enabled on output.1.type i2s");
    const before = settings();
    const { notes } = await set(
      "output.1.pin 7 output.3.pin 6 output.pdm.pin 11 i2s.bck-pin 18 i2s.input.1.pin 14 spdif.1.pin 1",
    );
    expect(notes.join()).toMatch(/On the way, output.\d.pin is on GPIO 0/);
    expect(
      await get("output.1.pin", "output.3.pin", "output.pdm.pin", "output.pdm.enabled", "output.1.type"),
    ).toEqual([7, 6, 11, true, "i2s"]);
    await undo();
    expect(settings()).toBe(before);
  });

  it("refuses a source that is not enabled, and changes both in one command", async () => {
    const { set, get, refusal } = await board(model);
    expect((await refusal("source spdif2")).hint).toBe("Enable it first: dspi set spdif.inputs 1,2");
    const adat = await refusal("source adat");
    expect(adat.hint ?? adat.message).toMatch(
      model.chip === RP2350 ? /adat.input.enabled on/ : /no ADAT input/,
    );
    await set("source spdif2 spdif.inputs 1,2");
    expect((await refusal("spdif.inputs 1")).message).toContain("spdif2 is the source in use");
    await set("source spdif4 spdif.inputs 1,4");
    expect(await get("source", "spdif.inputs", "mute")).toEqual(["spdif4", [1, 4], false]);
  });

  it("writes the DAC mute to flash once, however its fields are typed", async () => {
    const { set, get, refusal, events } = await board(model);
    expect((await refusal("dac-mute.pin 11")).message).toContain("it is off");
    expect((await refusal("dac-mute on")).message).toContain("give it a pin");
    for (const _ of [1, 2]) await set("dac-mute.pin 11 dac-mute.enabled on dac-mute.release 9ms");
    expect(await get("dac-mute")).toEqual([
      { enabled: true, "active-low": true, pin: 11, hold: 5, release: 9 },
    ]);
    expect(events("flash")).toHaveLength(1);
  });

  it("takes back a change that version 0.1 logged under its io names", async () => {
    const { set, get, undo, log } = await board(model);
    await set("io.outputPins.1 11");
    const [change] = log.read();
    log.write([{ ...change!, settings: [{ name: "io.outputPins.1", before: "06", after: ["0b"] }] }]);
    await undo();
    expect(await get("io.outputPins.1")).toEqual([6]);
  });
});

it("does not report a swap as done if the device restarts at any point", async () => {
  const outcomes: string[] = [];
  for (let after = 0; after < 150; after += 11) {
    const { set, control, held, events } = await bench({ dialect: "paged" });
    await control(`fault restart,after=${after}`);
    const { outcome = "ok" } = await set("output.1.pin 7 output.3.pin 6").catch((error) => error);
    outcomes.push(outcome);
    if (outcome === "ok") expect([held("output.1.pin").value, held("output.3.pin").value]).toEqual([7, 6]);
    if (events("restart").length === 0) break;
  }
  expect(outcomes).toEqual(expect.arrayContaining(["failed", "ok"]));
});

it.each(CHIPS)("finds an order that the rules accept between any two wirings of an $name", (chip) => {
  const wires = wiringOf(chip).filter((wire) => wire !== DAC_MUTE);
  const settings = wires.map((parameter) => ({ parameter, address: 0 }));
  /** Where random writes lead, if no two settings may name one pin. */
  const reached = (writes: [number, number][]) =>
    writes.reduce<Board>(
      (now, [at, choice]) => {
        const parameter = wires[at]!;
        const record = Buffer.of(choice % Math.min(30, parameter.meanings.length));
        const next = boardWith(now, [{ parameter, address: 0, record }]);
        const named = (state: Board) => [
          ...claims(state, { clocks: true, i2sInputs: true }).map(([pin]) => pin),
          ...settings
            .filter(({ parameter: { name } }) => /^(spdif\.[2-4]|mck|adat.*)\.pin|slave-bck/.test(name))
            .filter(
              ({ parameter: { name } }) => !claims(state, { clocks: true }).some(([, user]) => user === name),
            )
            .flatMap((setting) => {
              const pin = valueOn(state, setting).record[0]!;
              return setting.parameter.name.includes("bck") ? [pin, pin + 1] : pin;
            }),
        ];
        const doubles = (state: Board) => named(state).length - new Set(named(state)).size;
        const inUse = claims(next).map(([pin]) => pin);
        const isSound = doubles(next) <= doubles(now) && new Set(inUse).size === inUse.length;
        return isSound && !wiringRefusal(now, parameter, record) ? next : now;
      },
      { chip, bulk: factoryBlock("flat", chip) },
    );
  const writes = fc.array(fc.tuple(fc.nat(wires.length - 1), fc.nat(239)), { minLength: 60, maxLength: 60 });
  fc.assert(
    fc.property(writes, writes, (first, second) => {
      let now = reached(first);
      const goal = reached(second);
      for (const write of orderWiring(now, goal, settings)) {
        if (isWiring(write.parameter))
          expect(wiringRefusal(now, write.parameter, write.record)).toBeUndefined();
        now = boardWith(now, [write]);
      }
      expect(settings.map((setting) => valueOn(now, setting).record)).toEqual(
        settings.map((setting) => valueOn(goal, setting).record),
      );
    }),
    { seed: 19, numRuns: 12, endOnFailure: true },
  );
});
