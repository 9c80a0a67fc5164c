import { describe, expect, it } from "vitest";
import { OwnerClient } from "../../../../src/dspi/owner/client/client.ts";
import { RP2040 } from "../../../../src/dspi/protocol/chips.ts";
import { parseAssignments } from "../../../../src/dspi/settings/assignments.ts";
import { DIALECTS, type Rig, rig, setEnvForTest } from "../../rig.ts";
import { bench } from "../bench.ts";

it.each([
  ["volume -10", "volume up 2", "volume", { value: -8 }],
  ["volume -1", "volume up 2dB", "volume", { value: 0 }],
  ["volume -59.5", "volume down", "volume", { value: -60 }],
  ["mute on", "mute toggle", "mute", { value: false }],
  ["band.3 peak 1k -3 1", "band.3.gain down 0.5", "input.2.band.3", { gain: -3.5 }],
  [
    "band.3 peak 1k -3 1",
    "band.3 up band.3.q down 5 band.3.freq up",
    "input.1.band.3",
    { gain: -2, q: 0.1, freq: 1059.4631 },
  ],
  [
    "band.3 peak 21k -3 1",
    "band.3.freq up 1k band.3 toggle",
    "input.1.band.3",
    { freq: 21_600, bypass: true },
  ],
  ["output.1.delay 42", "output.1.delay up 1m", "output.1.channel-delay", { value: 42.6 }],
  ["route.1.1 -6dB", "route.1.1 up 2 route.1.1 toggle", "route.1.1", { gain: -4, enabled: false }],
  ["input.1.name a", "input.1.name up", "input.1.name", { value: "up" }],
])("after '%s', takes the step '%s'", async (first, step, name, values) => {
  const { set, held } = await bench({});
  await set(first);
  await set(step);
  expect(held(name)).toMatchObject(values);
});

it.each([
  "volume toggle",
  "mute up",
  "volume up -2",
  "source down",
  "volume up loud",
  "output.1.delay up 3samples",
])("refuses '%s'", (line) => {
  expect(() => parseAssignments(line.split(" "))).toThrow(/toggle|only a number|above zero|cannot read/);
});

it("undoes a run of steps at once, but not across another change", async () => {
  const { set, undo, held, control } = await bench({});
  await set("volume -30");
  for (let press = 0; press < 15; press++) await set("volume up 0.5");
  await undo();
  expect(held("volume").value).toBe(-30);
  await set("volume up");
  await control("volume -50");
  await set("volume up");
  await undo();
  expect(held("volume").value).toBe(-50);
});

describe.each(DIALECTS)("%s firmware", (dialect) => {
  it("loses no press, and a lost reply makes none count twice", async () => {
    const { dspi, control } = await rig({ dialect });
    await dspi("set", "volume", "-30");
    await control("fault lost,on=USER_VOLUME,after=4");
    const presses = await Promise.all(
      [1, 2, 3, 4, 5].map(() => dspi("set", "volume", "up", "--timeout=300")),
    );
    expect(presses.map(({ code }) => code)).toEqual([0, 0, 0, 0, 0]);
    expect((await dspi("get", "volume", "--json")).json.value).toBe(-25);
  });

  it("steps through the saved slots, and stops at the last without loading it again", async () => {
    const { apply, events, control } = await bench({ dialect });
    const slots = [];
    for (const step of ["next", "NEXT", "next", "previous"]) slots.push((await apply(step)).slot);
    expect([slots, events("load").length]).toEqual([[2, 3, 3, 2], 3]);
    await control("rename 1 next");
    await expect.poll(async () => (await apply("next")).slot).toBe(1);
  });
});

/** Sends each line as a job of its own, all at once. */
async function pressTogether({ dspi, sandbox, port }: Rig, lines: string[]) {
  await dspi("status");
  setEnvForTest("DSPI_LOCK_DIR", sandbox.env.DSPI_LOCK_DIR);
  const client = new OwnerClient({ port, baud: 115_200, linger: 30_000, wait: 30_000 });
  const press = (line: string, at: number) =>
    client.run(
      "changeSettings",
      { requests: parseAssignments(line.split(" ")), label: line },
      { id: `press-${at}` },
    );
  return Promise.allSettled(lines.map(press));
}

it("merges waiting steps in their order into few writes", async () => {
  const made = await rig();
  await pressTogether(made, [...Array(50).fill("volume up"), ...Array(50).fill("volume down 0.5")]);
  expect((await made.dspi("get", "volume", "--json")).json.value).toBe(-25);
  expect(made.events("request").filter(({ type }) => type === "set").length).toBeLessThan(10);
  await made.dspi("undo");
  expect((await made.dspi("get", "volume", "--json")).json.value).toBe(0);
});

it("takes the steps that can be played where their sum cannot", async () => {
  const made = await rig({ chip: RP2040, paced: false });
  const results = await pressTogether(made, Array(5).fill("input.1.preamp up 4"));
  expect(results.map(({ status }) => status === "fulfilled")).toEqual([true, true, true, false, false]);
});
