import { readdirSync, readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { RP2040, RP2350, range } from "../../../src/dspi/protocol/chips.ts";
import { DIALECTS, QUICK, rig } from "../rig.ts";
import { louderThan } from "../sound.ts";

const TWO_WAY =
  "output.1.crossover.1 lr4-hp 2500 output.pdm.enabled on route.1.pdm on output.pdm.gain -7 volume -12 source spdif";

/** A device with four slots, of which the second is active and has unsaved edits. */
async function usedDevice(options: Parameters<typeof rig>[0] = {}) {
  const made = await rig({ ...QUICK, ...options });
  for (const line of [
    `set ${TWO_WAY} master-volume -33`,
    "save 7 ../Two/way",
    "startup 7",
    "apply vocal",
    "set band.9 peak 5k -4 2 volume -20.5",
  ])
    expect((await made.dspi(...line.split(" "))).stderr).toBe("");
  const heard: Buffer[] = [];
  made.simulator.watchLive((bulk) => heard.push(bulk));
  return {
    ...made,
    heard,
    before: Buffer.from(made.memory.live),
    settings: () => made.memory.live.toString("hex", 20),
  };
}

describe.each(DIALECTS)("%s firmware", (dialect) => {
  it("backs up every slot without playing it, and puts back the active slot and its edits", async () => {
    const { dspi, sandbox, memory, heard, before, settings, events } = await usedDevice({
      dialect,
      usbResetsVolume: true,
    });
    const { json } = await dspi("backup", "copy", "--json");
    expect(json).toMatchObject({
      outcome: "ok",
      startup: 7,
      slots: [{ slot: 1 }, { slot: 2 }, { slot: 3 }, { slot: 7, name: "../Two/way" }],
    });
    expect(readdirSync(sandbox.path("copy"))).toEqual([
      "01-flat.dspipreset",
      "02-vocal.dspipreset",
      "03-bass.dspipreset",
      "07-Two-way.dspipreset",
      "device.json",
    ]);
    expect([memory.active, settings()]).toEqual([1, before.toString("hex", 20)]);
    expect([louderThan([before], heard, RP2350), events("hazard")]).toEqual([[], []]);
    const globalsOf = (file: string) => JSON.parse(readFileSync(sandbox.path("copy", file), "utf8")).global;
    expect([globalsOf("07-Two-way.dspipreset"), globalsOf("02-vocal.dspipreset")]).toMatchObject([
      { userVolumeDb: -12, inputSource: 1 },
      { userVolumeDb: 0, inputSource: 0 },
    ]);
    expect((await dspi("undo")).code).toBe(0);
    expect((await dspi("backup", "copy")).stderr).toContain("--yes");
  });

  it.each([RP2040, RP2350])("restores to a new $name, and the second time writes no slot", async (chip) => {
    const from = await usedDevice({ dialect: "paged" });
    await from.dspi("backup", "copy");
    const to = await rig({ ...QUICK, dialect, chip, isNew: true });
    const restore = async (...more: string[]) =>
      (await to.dspi("restore", from.sandbox.path("copy"), "--json", ...more)).json;
    expect(await restore()).toMatchObject({
      outcome: "ok",
      active: 2,
      startup: 7,
      startup_master_volume_db: -33,
    });
    expect((await to.dspi("presets", "--json")).json.slots).toEqual(
      (await from.dspi("presets", "--json")).json.slots,
    );
    expect(await restore()).toMatchObject({ outcome: "invalid", hint: expect.stringContaining("--yes") });
    const saves = () => to.events("request").filter(({ command }) => /PRESET_SAVE/.test(`${command}`)).length;
    expect((await restore("--yes")).slots.map(({ state }: any) => state)).toEqual(Array(4).fill("same"));
    expect([saves(), to.events("hazard")]).toEqual([4, []]);
    await to.control("restart");
    expect(
      (
        await to.dspi(
          "get",
          "output.1.crossover.1.freq",
          "output.pdm.gain",
          "master-volume",
          "mute",
          "--json",
        )
      ).json.settings,
    ).toEqual({
      "output.1.crossover.1.freq": 2500,
      [`output.${chip.outputs}.gain`]: -7,
      "master-volume": -33,
      mute: false,
    });
  });
});

it.each(["SIGINT", "SIGKILL"] as const)("puts everything back after %s", async (signal) => {
  const { start, memory, events, before, settings } = await usedDevice({ paced: true, baud: 921_600 });
  const loads = events("load").length;
  const { child, finished } = start(["backup", "copy"]);
  await expect.poll(() => events("load").length).toBeGreaterThan(loads);
  child.kill(signal);
  await finished;
  await expect.poll(() => [memory.active, settings()]).toEqual([1, before.toString("hex", 20)]);
});

it("keeps the unsaved edits in a file, and the device muted, when the link is cut", async () => {
  const { dspi, control, memory, before, settings } = await usedDevice();
  await control("fault silent,on=PRESET_LOAD,after=1");
  expect((await dspi("backup", "copy", "--json", "--timeout=150")).json).toMatchObject({
    outcome: "uncertain",
    message: expect.stringContaining("unsaved.dspipreset"),
  });
  expect(memory.live[4752]).toBe(1);
  await control("heal");
  await dspi("apply", "2");
  await dspi("apply", "copy/unsaved.dspipreset");
  expect(settings()).toBe(before.toString("hex", 20));
});

it("leaves the first file of unsaved edits alone when a second try is cut too", async () => {
  const { dspi, control, sandbox } = await usedDevice();
  const cutBackup = async () => {
    await control("fault silent,on=PRESET_LOAD,after=1");
    await dspi("backup", "copy", "--timeout=150");
    await control("heal");
    await dspi("apply", "2");
    return readFileSync(sandbox.path("copy/unsaved.dspipreset"), "utf8");
  };
  expect(await cutBackup()).toBe(await cutBackup());
  expect(readdirSync(sandbox.path("copy"))).toEqual(["unsaved-2.dspipreset", "unsaved.dspipreset"]);
});

it("stays muted when the backup's active slot does not fit, since another slot lacks its crossover", async () => {
  const from = await usedDevice();
  for (const line of ["apply 7", "set output.1.delay 30ms", "save --yes"])
    await from.dspi(...line.split(" "));
  expect((await from.dspi("backup", "copy", "--json")).json.notes).toEqual([]);
  const to = await rig({ ...QUICK, chip: RP2040, isNew: true });
  expect((await to.dspi("restore", from.sandbox.path("copy"), "--json")).json).toMatchObject({
    outcome: "failed",
    hint: expect.stringMatching(/lacks the backup's start-up slot.*dspi set mute off/),
  });
  expect((await to.dspi("get", "mute", "--json")).json.value).toBe(true);
});

it("does not replace a backup with that of an empty device, and asks before a restore to a used one", async () => {
  const from = await usedDevice();
  const folder = from.sandbox.path("copy");
  expect((await from.dspi("backup", folder)).stdout).toContain("not in the backup");
  const to = await rig({ ...QUICK, isNew: true });
  expect((await to.dspi("backup", folder, "--yes")).stderr).toContain("is kept");
  expect(readdirSync(folder)).toHaveLength(5);
  await to.dspi("save", "10");
  expect((await to.dspi("restore", folder)).stderr).toContain("discards unsaved edits");
});

it("backs up the other slots where one is damaged", async () => {
  const { dspi, control, before, settings } = await usedDevice();
  await control("damage 3");
  expect((await dspi("backup", "copy", "--json")).json).toMatchObject({
    outcome: "failed",
    damaged: [3],
    slots: { length: 3 },
  });
  expect(settings()).toBe(before.toString("hex", 20));
});

// The campaign injects faults of every kind into smaller restores.
it.each(["silent,on=PRESET_SAVE,after=1", "restart,on=BAND,after=30"])(
  "finishes a restore of ten slots that was cut short by %s",
  async (fault) => {
    const from = await usedDevice();
    from.memory.slots = range(10).map((index) => from.memory.slots[index] ?? from.memory.slots[6]);
    await from.dspi("backup", "copy");
    const to = await rig({ ...QUICK, isNew: true });
    const restore = () => to.dspi("restore", from.sandbox.path("copy"), "--yes", "--timeout=200");
    await to.control(`fault ${fault}`);
    expect((await restore()).code).not.toBe(0);
    await to.control("heal");
    expect((await restore()).stderr).toBe("");
    await to.dspi("backup", "copy");
    const contents = ({ sandbox }: typeof to) =>
      readdirSync(sandbox.path("copy")).map((file) => ({
        ...JSON.parse(readFileSync(sandbox.path("copy", file), "utf8")),
        meta: null,
      }));
    expect([contents(to), to.memory.live[4752]]).toEqual([contents(from), 0]);
  },
);

it.each([
  [undefined, /no such file/],
  ['{"format":2}', /newer dspi-optocam/],
  ["{", /Cannot read .*device.json/],
])("refuses a folder whose description is %s", async (description, problem) => {
  const { dspi, sandbox, events } = await rig(QUICK);
  if (description) sandbox.write("copy/device.json", description);
  expect((await dspi("restore", "copy")).stderr).toMatch(problem);
  expect(events("flash")).toEqual([]);
});
