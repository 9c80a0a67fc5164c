import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { range } from "../../../../src/dspi/protocol/chips.ts";
import { type Band, response, sweep } from "../../../../src/dspi/protocol/filters/response.ts";
import { DIALECTS } from "../../rig.ts";
import { bench } from "../bench.ts";

const CROSSOVER =
  "input.1.preamp -6 input.1.band.1 peak 100Hz 6dB output.1.crossover.1 lr4-hp 2kHz route.2.1 on -6dB";

describe.each(DIALECTS)("%s firmware", (dialect) => {
  const bandWrite = dialect === "flat" ? "SET_EQ_PARAM" : "FILTER.BAND";

  it("changes a crossover and a route only while their output is muted", async () => {
    const { set, held, states } = await bench({ dialect });
    await set(CROSSOVER);
    const halfway = states.filter(
      (state) => held("output.1.crossover.1", state).type === 35 || held("route.2.1", state).enabled,
    );
    expect(halfway.map((state) => held("output.1.mute", state).value)).toEqual([true, true, false]);
    expect(states.some((state) => held("output.2.mute", state).value)).toBe(false);
  });

  it("writes no boost while the cut before it has not taken", async () => {
    const { set, held, states } = await bench({
      dialect,
      faults: [{ kind: "ignored", on: "PREAMP", after: 1 }],
    });
    expect(await set(CROSSOVER)).toMatchObject({ attempts: 2 });
    const boosted = states.filter((state) => held("input.1.band.1", state).gain);
    expect(new Set(boosted.map((state) => held("input.1.preamp", state).value))).toEqual(new Set([-6]));
  });

  it("is whole or not there at all, wherever a reply or a request is lost", async () => {
    const { set, undo, control, settings } = await bench({ dialect });
    const before = settings();
    await set(CROSSOVER);
    const after = settings();
    for (const fault of [
      "lost,after=8",
      "dropped,after=9",
      "corrupt,after=12",
      "dropped,after=14",
      "damaged,after=16",
    ]) {
      await undo();
      expect(settings()).toBe(before);
      await control(`fault ${fault}`);
      await set(CROSSOVER);
      await control("heal");
      expect(settings()).toBe(after);
    }
  });

  it("restores the earlier state when the device will not take a write", async () => {
    const { set, undo, simulator, settings, device } = await bench({ dialect });
    const before = settings();
    const trigger = simulator.faults.trigger.bind(simulator.faults);
    simulator.faults.trigger = (request) =>
      request.type === "set" && [0x70, 0x0510].includes(request.code) ? { ignored: 0 } : trigger(request);
    await expect(set(CROSSOVER)).rejects.toMatchObject({
      outcome: "failed",
      fields: { not_taken: ["route.2.1"], restored: true },
    });
    expect([settings(), device.session.changes.mayHaveChanged]).toEqual([before, false]);
    await expect(undo()).rejects.toMatchObject({ fields: { reason: "nothing_to_undo" } });
  });

  it("leaves the output muted when it ends uncertain, and undo then clears up", async () => {
    const { set, undo, control, held, settings } = await bench({ dialect });
    const before = settings();
    await control(`fault silent,on=${bandWrite},after=${dialect === "flat" ? 1 : 3}`);
    await expect(set(CROSSOVER)).rejects.toMatchObject({
      outcome: "uncertain",
      message: expect.stringContaining("left muted: 1."),
      fields: { muted: [1], changed: ["output.1.mute", "input.1.preamp"] },
    });
    expect(held("output.1.mute").value).toBe(true);
    await control("heal");
    await undo();
    expect(settings()).toBe(before);
  });

  it("lifts the mute of a change that was cut short once that change is repeated, and not for another", async () => {
    const { set, control, held } = await bench({ dialect });
    await control(`fault silent,on=${bandWrite},after=${dialect === "flat" ? 1 : 3}`);
    await expect(set(CROSSOVER)).rejects.toMatchObject({ outcome: "uncertain" });
    await control("heal");
    expect((await set("input.1.preamp -6")).notes).toEqual([expect.stringContaining("output.1.mute")]);
    expect(held("output.1.mute").value).toBe(true);
    await set(CROSSOVER);
    expect([held("output.1.mute").value, held("route.2.1").enabled]).toEqual([false, true]);
  });

  it("takes back both delays that an output's delay sets", async () => {
    const { set, undo, held } = await bench({ dialect });
    await set("output.2.channel-delay 1");
    await set("output.2.delay 5");
    await undo();
    expect([held("output.2.delay").value, held("output.2.channel-delay").value]).toEqual([0, 1]);
  });
});

it.each([
  [0, -1],
  [-4, -4],
])("lifts a level that a change left lowered, up to a ceiling of %d dB", async (value, expected) => {
  const { set, control, held } = await bench({ dialect: "flat" });
  // Two cuts that hide two boosts change places, so either order of writes bares one.
  const bands = (...hz: number[]) =>
    [...hz, 100, 1000]
      .map((at, band) => `input.1.band.${band + 1} peak ${at} ${band < 2 ? -12 : 12} 2`)
      .join(" ");
  const swap = bands(1000, 100);
  await set(`input.1.preamp -1 ${bands(100, 1000)}`);
  await control("fault silent,on=SET_EQ_PARAM");
  await expect(set(swap)).rejects.toMatchObject({ outcome: "uncertain" });
  expect(held("input.1.preamp").value).toBeLessThan(-4);
  await control("heal");
  await set(swap, { setting: "input.1.preamp", values: { value }, onlyLower: true });
  expect(held("input.1.preamp").value).toBe(expected);
});

it("is never louder on the way than at either end", async () => {
  const { set, held, states, memory } = await bench({});
  const peak = (state: Buffer) => {
    const bands = range(4, 1).map((number) => held(`input.1.band.${number}`, state) as Band);
    return (
      Math.max(...response(bands, [...sweep(200), 100, 1000])) + Number(held("input.1.preamp", state).value)
    );
  };
  const band = fc.tuple(fc.constantFrom(100, 120, 1000), fc.integer({ min: -15, max: 15 }));
  await fc.assert(
    fc.asyncProperty(
      fc.integer({ min: -12, max: 0 }),
      fc.array(band, { minLength: 4, maxLength: 4 }),
      async (preamp, bands) => {
        const before = peak(memory.live);
        states.length = 0;
        await set(
          `input.1.preamp ${preamp} ${bands.map(([hz, db], at) => `input.1.band.${at + 1} peak ${hz}Hz ${db}dB q=2`).join(" ")}`,
        );
        expect(held("input.1.preamp").value).toBe(preamp);
        expect(Math.max(...states.map(peak))).toBeLessThan(Math.max(before, peak(memory.live)) + 1.2);
      },
    ),
    { seed: 4, numRuns: 60 },
  );
});

it.each([
  ["volume 3", /3 dB is above the limit of 0 dB/],
  ["output.1.gain 31", /above the limit of 30 dB/],
  ["output.1.delay 50", /limit of 42.6 ms/],
  ["band.1 peak 22kHz", /above the limit of 21600 Hz/],
  ["band.1 lr4-hp 80Hz", /belongs in a crossover band/],
  ["band.1 peak 100 -3 1.4 band.1.fp 20", /only a Linkwitz transform/],
  ["band.1 high-pass 80 band.1.gain 3", /has no gain/],
  ["band.1.gain 3", /the band is flat/],
  [`input.1.name ${"é".repeat(16)}`, /at most 31 bytes/],
  ["output.1,2.limiter.group 1 output.1.limiter on output.2.limiter off", /cannot differ/],
  ["output.3,9.enabled on", /cannot both be on/],
])("refuses %s before it writes anything", async (line, problem) => {
  const { set, states } = await bench({});
  await expect(set(`mute on ${line}`)).rejects.toMatchObject({
    outcome: "invalid",
    message: expect.stringMatching(problem),
  });
  expect(states).toEqual([]);
});

it("keeps a tube's type and its voicing in step, and takes both back", async () => {
  const { set, undo, held } = await bench({});
  const tube = () => ["type", "bias", "sag"].map((name) => held(`tube.${name}`).value);
  await set("tube.bias -40");
  expect(tube()).toEqual([0, -40, 15]);
  await set("tube.type el34");
  expect(tube()).toEqual([12, 0, 30]);
  await set("tube.type 300b tube.sag 50");
  expect(tube()).toEqual([0, 12, 50]);
  for (const earlier of [
    [12, 0, 30],
    [0, -40, 15],
    [1, 10, 15],
  ]) {
    await undo();
    expect(tube()).toEqual(earlier);
  }
});

it("reports all that a change to grouped limiters does, and takes it all back", async () => {
  const { set, undo, held, settings } = await bench({});
  const names = range(4, 1).flatMap((output) =>
    ["", ".threshold", ".release", ".group"].map((part) => `output.${output}.limiter${part}`),
  );
  const state = () => Object.fromEntries(names.map((name) => [name, held(name)]));
  const edit = fc.tuple(
    fc.integer({ min: 1, max: 4 }),
    fc.constantFrom(
      " on",
      " off",
      ".threshold -6",
      ".threshold -12",
      ".release 50",
      ".release 300",
      ".group none",
      ".group 1",
      ".group 1",
      ".group 2",
    ),
  );
  await fc.assert(
    fc.asyncProperty(fc.array(edit, { minLength: 1, maxLength: 5 }), async (edits) => {
      const line = edits.map(([output, rest]) => `output.${output}.limiter${rest}`).join(" ");
      const [before, bytesBefore] = [state(), settings()];
      const { changes, attempts } = await set(line).catch((error) => {
        expect(error.message).toContain("cannot differ");
        return { changes: [], attempts: 0 };
      });
      expect(state()).toEqual({
        ...before,
        ...Object.fromEntries(changes.map(({ setting, to }) => [setting, to])),
      });
      if (changes.length === 0) return;
      expect([attempts, (await undo()).attempts, settings()]).toEqual([1, 1, bytesBefore]);
      await set(line);
    }),
    { seed: 7, numRuns: 80 },
  );
});

it("has a limiter on before a level rises, and off only after one has fallen", async () => {
  const { set, undo, held, states } = await bench({});
  await set("output.1.gain 12 output.1.limiter.threshold -9 output.1.limiter on");
  await undo();
  const guards = states
    .filter((state) => held("output.1.gain", state).value)
    .map((state) => [held("output.1.limiter", state).value, held("output.1.limiter.threshold", state).value]);
  expect(guards).toEqual([[true, -9]]);
});

it("does not turn a Linkwitz transform's target frequency into a gain", async () => {
  const { set, held } = await bench({});
  await set("band.1 linkwitz 45Hz q=0.8 fp=28");
  await set("band.1 peak");
  expect(held("input.1.band.1")).toMatchObject({ type: 1, gain: 0 });
});

it.each([
  ["load 2", /slot 2 has been loaded/],
  ["volume -5", /the volume has been turned up/],
])("will not undo a cut after '%s', unless forced", async (event, problem) => {
  const { set, undo, control, held, simulator } = await bench({});
  await control("volume -40");
  await set("output.1.gain -20");
  await control(event);
  await expect.poll(() => simulator.core.nextWorkAt).toBe(Number.POSITIVE_INFINITY);
  await expect(undo()).rejects.toMatchObject({ outcome: "invalid", message: expect.stringMatching(problem) });
  await undo(true);
  expect(held("output.1.gain").value).toBe(0);
});

it("will not undo a setting that someone else has changed since", async () => {
  const { set, undo, control, held } = await bench({});
  await set("volume -20");
  await control("volume -45");
  await expect(undo()).rejects.toMatchObject({ fields: { reason: "changed_since" } });
  expect(held("volume").value).toBe(-45);
});
