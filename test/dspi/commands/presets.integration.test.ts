import { readFileSync } from "node:fs";
import { describe, expect, it, vi } from "vitest";
import { readLevels } from "../../../src/dspi/device/diagnostics/levels.ts";
import { RP2040, RP2350, range } from "../../../src/dspi/protocol/chips.ts";
import { findCommand } from "../../../src/dspi/protocol/commands/catalog.ts";
import { decodeRequest } from "../../../src/dspi/protocol/frames.ts";
import { bench } from "../device/bench.ts";
import { usbRig } from "../link/usb/usb-rig.ts";
import { HEADPHONES, peaks, TWO_WAY } from "../presets/files.ts";
import { DIALECTS, dspiSandbox, MODELS, QUICK, rig } from "../rig.ts";

/** A rig that also keeps each request that changes the device. */
async function watchedRig(options: Parameters<typeof rig>[0] = {}) {
  const made = await rig({ ...QUICK, ...options });
  const writes: string[] = [];
  made.simulator.uart.on("received", (bytes) => {
    const command = findCommand(decodeRequest(bytes));
    if (command?.changes) writes.push(command.name);
  });
  const get = async (...names: string[]) => (await made.dspi("get", ...names, "--json")).json.settings;
  return { ...made, writes, get };
}

describe.each(DIALECTS)("%s firmware", (dialect) => {
  it("applies a file to inputs 1 and 2 once, and takes it back under a new owner", async () => {
    const { dspi, sandbox, writes, get, events } = await watchedRig({ dialect });
    sandbox.write("hp.txt", HEADPHONES);
    const before = await get();
    expect((await dspi("diff", "hp.txt", "--json")).json.changes).toHaveLength(22);
    expect((await dspi("apply", "hp.txt", "--dry-run")).stdout).toMatch(
      /input\.2\.band\.1 +flat +→ +low-shelf 105 Hz 5\.2 dB q=0\.7\n/,
    );
    expect(writes).toEqual([]);
    expect((await dspi("apply", "hp.txt")).stdout).toMatch(
      /Applied hp to inputs 1 and 2.*\n.*live but not saved/,
    );
    expect(writes.map((name) => name.includes("PREAMP"))).toEqual([true, true, ...Array(20).fill(false)]);
    expect(await get("input.2.preamp", "input.2.band.10")).toEqual({
      "input.2.preamp": -5.5,
      "input.2.band.10": { type: "peak", freq: 5600, gain: -1.9, q: 5.5, bypass: false },
    });
    expect((await dspi("apply", "hp.txt", "--json")).json).toMatchObject({
      outcome: "ok",
      preset: "hp",
      source: "file",
      changes: [],
    });
    expect(writes).toHaveLength(22);
    await dspi("owner", "stop");
    const asAnotherUser = await sandbox.run(["dspi", "undo", "--json"], {
      env: { HOME: sandbox.path("other") },
    });
    expect(asAnotherUser.json).toMatchObject({ outcome: "ok", undone: "apply hp" });
    expect(await get()).toEqual(before);
    expect((await dspi("undo")).code).toBe(1);
    expect(events("hazard", "flash")).toEqual([]);
  });

  it("saves, renames and deletes slots, and asks before it destroys one", async () => {
    const { dspi, memory, control, events } = await watchedRig({ dialect });
    await dspi("set", "preamp", "-9dB");
    await control("fault lost,on=PRESET_SAVE");
    expect((await dspi("save", "party", "--json", "--timeout=300")).json).toMatchObject({
      slot: 4,
      name: "party",
    });
    expect(events("flash")).toHaveLength(2);
    expect(memory.slots[3]?.readFloatLE(4668)).toBe(-9);
    expect((await dspi("undo")).code).toBe(0);
    for (const command of [["save", "vocal"], ["save"], ["delete", "bass"]])
      expect((await dspi(...command)).stderr).toContain("--yes");
    expect((await dspi("delete", "party", "--yes")).stderr).toContain("is active");
    expect((await dspi("rename", "party", "BASS")).stderr).toContain('Slot 3 is called "bass"');
    expect(events("flash")).toHaveLength(2);
    for (const command of [
      ["rename", "4", "Fête"],
      ["delete", "bass", "--yes"],
      ["save", "--yes"],
    ])
      expect((await dspi(...command)).code).toBe(0);
    expect(memory.slots[3]?.readFloatLE(4668)).toBe(0);
    expect((await dspi("presets", "--json")).json.slots.slice(2, 4)).toEqual([
      { slot: 3, name: "", occupied: false },
      { slot: 4, name: "Fête", occupied: true },
    ]);
    await control("fault ignored,on=PRESET_DELETE");
    expect((await dspi("delete", "vocal", "--yes")).code).toBe(3);
  });

  it("applies, saves and reads levels over USB", async () => {
    const { dspi, sandbox, memory } = await usbRig({ dialect });
    const file = sandbox.write("two-way.txt", TWO_WAY);
    for (const command of [
      ["apply", file],
      ["save", "two-way"],
      ["meters", "--count=1", "--reset-clips"],
    ])
      expect(await dspi(...command)).toMatchObject({ code: 0, stderr: "" });
    expect((await dspi("diff", file, "--json")).json.changes).toEqual([]);
    expect(memory.slots[3]?.readFloatLE(4668)).toBe(-2);
  });

  it("shows levels, and clipping until it is cleared", async () => {
    const { dspi } = await watchedRig({ dialect, audio: true });
    await dspi("set", "output.2.gain", "+24", "master-volume", "0");
    const { lines } = await dspi("meters", "--count=2", "--interval=1", "--json");
    expect(lines).toHaveLength(2);
    expect(lines[1].cpu_percent).toEqual([35, 10]);
    expect(lines[1].channels.slice(3, 5)).toEqual([
      { channel: "output.2", peak_db: 0, clipped: true },
      { channel: "output.3", peak_db: null, clipped: false },
    ]);
    await dspi("undo");
    expect((await dspi("meters", "--count=1")).stdout).toContain("CLIP");
    expect((await dspi("meters", "--count=1", "--reset-clips")).stdout).not.toContain("CLIP");
  });

  it("reads the same level on both chips, and does not take an RP2040's -6 dB for a clip", async () => {
    const readings = [];
    for (const chip of [RP2040, RP2350]) {
      const { device, job, set } = await bench({ dialect, chip, audio: true });
      await set("preamp 4");
      // The simulator's test signal swells with the clock. Here it is at its highest, 0.6.
      const clock = vi
        .spyOn(performance, "now")
        .mockReturnValue(performance.now() - (performance.now() % 2513.274) + 2513.274 + 628.3);
      readings.push((await job(() => readLevels(device))).channels[0]);
      clock.mockRestore();
    }
    expect(readings).toEqual([
      { channel: "input.1", peak_db: -0.4, clipped: false, passed_minus_6_db: true },
      { channel: "input.1", peak_db: -0.4, clipped: false },
    ]);
  });
});

it.each(MODELS)(
  "reproduces an export on another $dialect $chip.name, with volumes and wiring only on request",
  async (model) => {
    const [from, to] = [await watchedRig(model), await watchedRig(model)];
    await from.dspi("apply", from.sandbox.write("two-way.txt", TWO_WAY));
    const edits =
      "volume -17.3 output.2.gain -30 output.2.delay 1.25 route.1.pdm on -6dB invert output.pdm.enabled on loudness on loudness.outputs 1,2 crossfeed.preset meier leveller.inputs.apply 1 psybass.cutoff 120 input.1.name Left source spdif";
    expect((await from.dspi("set", ...edits.split(" "))).stderr).toBe("");
    const isLate = model.dialect === "paged";
    const effects =
      "subharm on subharm.top -9 tube.type el34 tube.outputs 1,2 output.1,2.limiter.group 3 output.2.limiter on";
    expect((await from.dspi("set", ...effects.split(" "))).code).toBe(isLate ? 0 : 1);
    from.memory.live.set([11, 6], 817);
    from.memory.live.set([1, 0, 0, 0, 14, 21, 1, 1], 4632);
    from.memory.live.set([2, 2], 4719);
    from.memory.live.set([6, 1], 4727);
    from.memory.live.set([1, 0, 27, 0, 20], 4764);
    const file = from.sandbox.path("all.dspipreset");
    expect((await from.dspi("export", file)).code).toBe(0);
    expect((await from.dspi("export", file)).stderr).toContain("--yes");
    const { not_applied } = (await to.dspi("apply", file, "--json")).json;
    expect(not_applied.map(({ part }: { part: string }) => part)).toEqual([
      "volumes",
      "wiring",
      ...(isLate ? ["limiters"] : []),
    ]);
    expect([(await to.get("volume")).volume, to.memory.live[817]]).toEqual([0, 6]);
    expect((await to.dspi("apply", file, "--volumes", "--wiring")).stderr).toBe("");
    expect(to.memory.live.toString("hex", 20)).toBe(from.memory.live.toString("hex", 20));
    expect(to.events("hazard")).toEqual([]);
  },
);

const LATE_EFFECTS = JSON.stringify({
  schemaVersion: 1,
  subharm: {
    enabled: true,
    lowDb: -3,
    highDb: 2,
    topDb: -8,
    boostDb: 4,
    outputMask: 0x100,
    selectMode: 2,
    selectDepthPct: 60,
    selectHoldMs: 200,
    ceilingDb: -12,
    linkPairs: false,
  },
  tube: {
    enabled: true,
    outputMask: 0x103,
    tubeType: 0,
    driveDb: 6,
    biasPct: -40,
    asymDb: -2,
    hardnessPct: 75,
    sagPct: 30,
    rectifier: 3,
    xfmrEnabled: false,
    xfmrDamping: 7,
    xfmrResHz: 120,
    mixPct: 55,
    trimDb: -3,
  },
  channels: [{ channelId: 3, limiter: { enabled: true, thresholdDb: -6, releaseMs: 250, linkGroup: 2 } }],
});

it("puts a Console's subharmonics, tube and limiter where the firmware keeps them", async () => {
  const { dspi, sandbox, memory } = await watchedRig({ dialect: "paged" });
  const bytes = (at: number, count: number) => [...memory.live.subarray(at, at + count)];
  const floats = (at: number, count: number) =>
    range(count).map((index) => memory.live.readFloatLE(at + 4 * index));
  sandbox.write("late.dspipreset", LATE_EFFECTS);
  expect((await dspi("apply", "late.dspipreset")).stdout).toContain("limiters (add --wiring to apply)");
  expect([bytes(5944, 4), floats(5948, 7), bytes(5976, 2)]).toEqual([
    [1, 0, 0, 1],
    [-3, 2, 4, -8, 60, 200, -12],
    [2, 0],
  ]);
  expect([bytes(5980, 6), floats(5988, 9)]).toEqual([
    [1, 0, 3, 0, 3, 1],
    [6, -40, -2, 75, 30, 7, 120, 55, -3],
  ]);
  expect(bytes(6040, 2)).toEqual([0, 0]);
  await dspi("apply", "late.dspipreset", "--wiring");
  expect([bytes(6040, 2), floats(6044, 2)]).toEqual([
    [1, 2],
    [-6, 250],
  ]);
});

it("names the effects that earlier firmware lacks", async () => {
  const { dspi, sandbox, writes } = await watchedRig({ dialect: "flat" });
  expect((await dspi("apply", sandbox.write("late.dspipreset", LATE_EFFECTS), "--wiring")).stdout).toContain(
    "Not applied: subharm, tube, output.2.limiter (this device lacks it)",
  );
  expect(writes).toEqual([]);
});

it("names what a smaller chip lacks of a .dspipreset, and refuses a filter file that needs it", async () => {
  const { dspi, sandbox, writes } = await watchedRig({ chip: RP2040 });
  sandbox.write("sub.txt", `${TWO_WAY}[Output 7: Sub]\nXover 1: ON LR4LP Fc 80 Hz`);
  expect((await dspi("apply", "sub.txt")).stderr).toMatch(/line 16: this device has no output\.8/);
  expect(writes).toEqual([]);
  sandbox.write(
    "big.dspipreset",
    JSON.stringify({
      schemaVersion: 1,
      upmix: { enabled: true },
      channels: [
        { channelId: 9, gainDb: -3 },
        { channelId: 2, gainDb: -3 },
      ],
    }),
  );
  expect((await dspi("apply", "big.dspipreset")).stdout).toContain(
    "Not applied: upmix, output.8 (this device lacks it)",
  );
});

it("finds a name in the presets folder, and makes you choose when it is a slot too", async () => {
  const { dspi, sandbox, writes, get } = await watchedRig();
  sandbox.write(".config/dspi/presets/Vocal.txt", HEADPHONES);
  sandbox.write(".config/dspi/presets/night.txt", "Filter: ON HP Fc 60 Hz");
  expect((await dspi("apply", "vocal", "--json")).json).toMatchObject({
    outcome: "invalid",
    hint: "Write slot:vocal or file:vocal.",
  });
  expect((await dspi("apply", "day", "--json")).json).toMatchObject({
    reason: "not_found",
    available: ["flat", "vocal", "bass", "Vocal", "night"],
  });
  expect(writes).toEqual([]);
  expect((await dspi("apply", "slot:vocal", "--json")).json.source).toBe("slot");
  expect((await dspi("apply", "file:vocal", "--json")).json.source).toBe("file");
  expect((await dspi("apply", "NIGHT", "--json")).json.preset).toBe("night");
  expect(await get("input.1.band.1.type", "input.1.band.2.type", "input.1.preamp")).toEqual({
    "input.1.band.1.type": "high-pass",
    "input.1.band.2.type": "flat",
    "input.1.preamp": -5.5,
  });
  expect((await dspi("presets")).stdout).toContain("night.txt");
});

it("refuses an eleventh band by its line, fits on request, and never raises an output's gain", async () => {
  const { dspi, sandbox, writes, get } = await watchedRig();
  sandbox.write("room.txt", `Preamp: -3 dB\n${peaks(12)}`);
  expect((await dspi("apply", "room.txt")).stderr).toMatch(
    /room\.txt, line 12: a channel holds 10 bands.*\n.*--fit/,
  );
  expect(writes).toEqual([]);
  await dspi("set", "output.2.gain=-20");
  const { json } = await dspi("apply", "room.txt", "--fit", "--channel", "output.1,2", "--json");
  expect(json.channels).toEqual(["output.1", "output.2"]);
  expect(json.max_error_db).toBeGreaterThan(0);
  expect(json.max_error_db).toBeLessThan(0.5);
  expect(await get("output.1,2.gain")).toEqual({ "output.1.gain": -3, "output.2.gain": -20 });
});

it("states the peak of a file that leaves no headroom, and does not pile its boosts on an earlier preamp", async () => {
  const { dspi, sandbox, get } = await watchedRig();
  const boost = "Filter: ON PK Fc 100 Hz Gain 6 dB Q 1";
  const notesOf = async (text: string, ...options: string[]) =>
    (await dspi("apply", sandbox.write("p.txt", text), "--json", ...options)).json.notes;
  expect(await notesOf(HEADPHONES)).toEqual([]);
  expect(await notesOf(`Preamp: 9 dB\n${boost}`)).toEqual([expect.stringContaining("+15 dB at 100 Hz")]);
  expect(await notesOf(boost)).toEqual([
    expect.stringContaining("inputs 1 and 2 comes down to 0 dB"),
    expect.stringMatching(/\+6 dB at 100 Hz.*dspi set input.1.preamp -6 input.2.preamp -6$/),
  ]);
  await dspi("set", "preamp", "-6", "output.pdm.gain", "2");
  expect(await notesOf(boost)).toEqual([expect.stringMatching(/earlier one of -6 dB stays/)]);
  expect(await notesOf(boost, "--channel=sub")).toEqual([
    expect.stringMatching(/\+8 dB.* output.9.gain -6$/),
    expect.stringMatching(/Output 9 is silent.*dspi set output.9.enabled on route.1.9 on$/),
  ]);
  expect(await get("input.1.preamp", "output.9.gain")).toEqual({ "input.1.preamp": -6, "output.9.gain": 2 });
});

it("does not let a file that --channel places take the high-pass off a tweeter", async () => {
  const { dspi, sandbox, writes } = await watchedRig();
  const apply = (text: string) => dspi("apply", sandbox.write("p.txt", text), "--channel=output.2");
  const cut = "Filter: ON PK Fc 5000 Hz Gain -3 dB Q 2\n";
  await dspi("set", "output.2.band.4", "high-pass", "2kHz");
  writes.length = 0;
  for (const text of [cut, `${cut}Filter: ON HP Fc 20 Hz`])
    expect((await apply(text)).stderr).toContain("2000 Hz high-pass in output.2.band.4");
  expect(writes).toEqual([]);
  expect((await apply(`${cut}Filter: ON HP Fc 1800 Hz`)).code).toBe(0);
  await dspi("set", "output.2.crossover.1", "lr4-hp", "2kHz");
  expect((await apply(cut)).code).toBe(0);
});

it("applies an APO file that lists surround channels and gives them nothing of their own", async () => {
  const { dspi, sandbox } = await watchedRig({ chip: RP2040 });
  sandbox.write("p.txt", `Channel: all\n${HEADPHONES}Channel: C\nPreamp: 0 dB`);
  expect((await dspi("apply", "p.txt")).stdout).toMatch(/to inputs 1 and 2.*Not applied: input\.3 /s);
});

it("draws the live device", async () => {
  const { dspi } = await watchedRig();
  await dspi("apply", "bass");
  expect((await dspi("show")).stdout).toMatch(
    /[\u2801-\u28ff].*inputs 1 and 2: level -6 dB, peak 0 dB at 20 Hz\n$/s,
  );
});

it("draws no output that is silent, and says why", async () => {
  const { dspi } = await watchedRig();
  await dspi(
    "set",
    "output.1,2,3,9.crossover.1",
    "lr4-lp",
    "80",
    "output.3.enabled",
    "on",
    "output.2.mute",
    "on",
  );
  const { curves, notes } = (await dspi("show", "--json")).json;
  expect(curves.flatMap(({ channels }: any) => channels)).toEqual(["input.1", "input.2", "output.1"]);
  expect(notes.join()).toMatch(/output 2 is muted.*output 3 has no input.*output 9 is off/);
  expect((await dspi("show", "--channel=sub")).stdout).toContain("output 9 is off");
});

it("tells of clipping and of a lost high-pass after a set", async () => {
  const { dspi } = await watchedRig();
  const notesOf = async (line: string) => (await dspi("set", ...line.split(" "), "--json")).json.notes;
  expect(await notesOf("band.1 peak 100 6 1")).toEqual([expect.stringContaining("+6 dB at 100 Hz")]);
  expect(await notesOf("preamp -6 output.1.crossover.1 lr4-hp 2500")).toEqual([]);
  expect(await notesOf("preamp -2")).toEqual([expect.stringContaining("+4 dB")]);
  expect(await notesOf("output.1.crossover.1.freq 2000")).toEqual([]);
  expect(await notesOf("output.1.crossover.1.type lr4-lp")).toEqual([
    expect.stringContaining("2000 Hz high-pass"),
  ]);
});

it("draws a file with no device, and keeps its name as text in the SVG", async () => {
  const { dspi, sandbox } = dspiSandbox();
  sandbox.write("<b>&.txt", "Preamp: -2 dB\nFilter: ON PK Fc 632.5 Hz Gain 6 dB Q 4");
  const { json } = await dspi("show", "<b>&.txt", "--svg", "plot.svg", "--json", "--port", "sim");
  expect([json.frequencies_hz[60], json.curves[0].gain_db[60], json.curves[0].gain_db[0]]).toEqual([
    632.5, 4, -2,
  ]);
  expect(readFileSync(sandbox.path("plot.svg"), "utf8")).toMatch(
    /<title>&#60;b&#62;&#38;<\/title>.*<polyline/s,
  );
});

it("tells a mistyped option or name from a negative value", async () => {
  const { dspi, writes } = await watchedRig();
  expect((await dspi("set", "volume", "-3", "--dryrun")).stderr).toContain("unknown option '--dryrun'");
  expect((await dspi("set", "volum", "-3")).stderr).toContain("Perhaps volume");
  expect(writes).toEqual([]);
  expect((await dspi("set", "volume", "-3dB", "--json", "mute", "on")).json.changes).toEqual([
    { setting: "volume", from: 0, to: -3 },
    { setting: "mute", from: false, to: true },
  ]);
});
