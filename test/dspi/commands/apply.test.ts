import { describe, expect, it } from "vitest";
import { DIALECTS, dspiSandbox, frame, MODELS, rig } from "../rig.ts";

describe.each(MODELS)("$dialect firmware on an $chip.name", (model) => {
  it("applies a slot by name or number, and reports the device", async () => {
    const { dspi, memory, events } = await rig(model);
    const applied = await dspi("apply", "VoCaL", "--json");
    expect(applied.json).toMatchObject({ outcome: "ok", preset: "vocal", source: "slot", attempts: 1 });
    expect(memory.active).toBe(1);
    expect((await dspi("apply", "3")).stdout).toContain("bass (slot 3)");
    const { active, slots } = (await dspi("presets", "--json")).json;
    expect(active).toBe(3);
    expect(slots).toHaveLength(10);
    expect(slots.slice(2, 4)).toEqual([
      { slot: 3, name: "bass", occupied: true },
      { slot: 4, name: "", occupied: false },
    ]);
    expect((await dspi("status", "--json")).json).toMatchObject({
      dialect: model.dialect,
      chip: model.chip.name,
      firmware: model.dialect === "flat" ? "1.1.6" : "1.1.7",
      sample_rate: 48000,
      temperature_c: 31.25,
      active_name: "bass",
    });
    expect(events("hazard", "damaged", "overlap")).toEqual([]);
  });
});

describe.each(DIALECTS)("%s firmware", (dialect) => {
  it("reports ok for a load whose OK was lost, without loading again", async () => {
    const { dspi, events } = await rig({ dialect, faults: [{ kind: "lost", on: "PRESET_LOAD" }] });
    expect((await dspi("apply", "vocal", "--json", "--timeout=300")).json).toMatchObject({
      outcome: "ok",
      attempts: 1,
    });
    expect(events("load")).toHaveLength(1);
  });

  it("is uncertain when the device falls silent after the write", async () => {
    const { dspi } = await rig({ dialect, faults: [{ kind: "silent", on: "PRESET_LOAD" }] });
    const result = await dspi("apply", "vocal", "--json", "--timeout=200");
    expect([result.code, result.json.outcome]).toEqual([5, "uncertain"]);
  });

  it("fails when the device acknowledges a load and does not do it", async () => {
    const { dspi, control, memory } = await rig({ dialect });
    await control("damage 2");
    const result = await dspi("apply", "vocal", "--json");
    expect([result.code, result.json.outcome, memory.active]).toEqual([3, "failed", 0]);
  });
});

it("times out on a device that never answers", async () => {
  const { dspi } = await rig({ uartEnabled: false });
  const { code, stderr } = await dspi("apply", "vocal");
  expect(code).toBe(4);
  expect(stderr).toMatch(/^dspi: timeout: The device did not answer.\n.*UART is switched on.*\n$/);
});

it("loads again only after reading back that the first load never arrived", async () => {
  const { dspi, events } = await rig({ faults: [{ kind: "dropped", on: "PRESET_LOAD" }] });
  expect((await dspi("apply", "vocal", "--json", "--timeout=300")).json).toMatchObject({
    outcome: "ok",
    attempts: 2,
  });
  expect(events("load")).toHaveLength(1);
});

it.each([false, true])("has discarded edits when a reload returns (notifications: %s)", async (notify) => {
  const { dspi, control, memory } = await rig({ notify });
  await control("volume -30");
  expect((await dspi("apply", "flat", "--volumes")).code).toBe(0);
  expect(memory.live.readFloatLE(4748)).toBe(0);
});

it("refuses an empty slot and lists the names for an unknown one", async () => {
  const { dspi, events, control } = await rig();
  await control("rename 5 spare");
  for (const slot of ["4", "spare"]) {
    expect((await dspi("apply", slot, "--json")).json).toMatchObject({
      outcome: "invalid",
      message: expect.stringContaining("empty"),
    });
  }
  const unknown = await dspi("apply", "voc");
  expect(unknown.code).toBe(1);
  expect(unknown.stderr).toContain("flat, vocal, bass");
  for (const slot of ["0", "11", ""]) expect((await dspi("apply", slot)).code).toBe(1);
  expect(events("load")).toEqual([]);
});

it("follows renames by another controller, and takes the lowest slot of a name", async () => {
  const { dspi, control } = await rig();
  expect((await dspi("apply", "bass", "--json")).json.slot).toBe(3);
  await control("rename 2 BASS");
  expect((await dspi("apply", "bass", "--json")).json.slot).toBe(2);
  await control("rename 1 Été à la mer");
  expect((await dspi("apply", "éte\u0301 À LA MER", "--json")).json.slot).toBe(1);
});

it("keeps a slot's name from steering the terminal", async () => {
  const { dspi, control } = await rig();
  await control("rename 2 \x1b[2Jx\u009b");
  for (const args of [["presets"], ["apply", "2"], ["status"], ["apply", "nothing"], ["presets", "--json"]]) {
    const { stdout, stderr } = await dspi(...args);
    expect(stdout + stderr).toContain("\\u001b[2Jx\\u009b");
  }
});

it("traces one ID from received to done, with each frame in hex", async () => {
  const { dspi } = await rig();
  const lines = (await dspi("apply", "vocal", "--trace", "--id", "job-7")).stderr.trim().split("\n");
  for (const line of lines) expect(line).toMatch(/^\d{4}-\S+Z (cli|queue|serial) request_id=job-7 event=\w+/);
  const events = lines.map((line) => /event=(\w+)/.exec(line)![1]);
  expect([events[0], events[1], events.at(-1)]).toEqual(["received", "queued", "done"]);
  expect(lines.find((line) => line.includes("event=written"))).toContain(
    `bytes=${frame("probe").toString("hex")}`,
  );
  expect(lines.find((line) => line.includes("event=response"))).toContain(
    frame("probe-reply-paged").toString("hex"),
  );
});

it("keeps the built-in simulator's state between owners", async () => {
  const { dspi } = dspiSandbox();
  expect((await dspi("apply", "bass", "--port", "sim", "--quiet")).stdout).toBe("");
  await dspi("owner", "stop", "--port", "sim");
  expect((await dspi("presets", "--port", "sim", "--json")).json.active).toBe(3);
});

it.each([
  [["--port", "no-such-port"], 2, /no port at no-such-port/],
  [["--port", "notes.txt"], 2, /not a serial port/],
  [["--port", "sim:sideways"], 1, /no fault called "sideways"/],
  [["--port", "sim", "--baud", "fast"], 1, /whole number/],
  [["--port", "sim", "--id", "a b"], 1, /An ID is/],
])("gives one clear message for %j", async (args, code, message) => {
  const { dspi, sandbox } = dspiSandbox();
  sandbox.write("notes.txt", "mine");
  const result = await dspi("apply", "vocal", ...args);
  expect(result.code).toBe(code);
  expect(result.stderr).toMatch(message);
  expect(result.stderr.trim().split("\n")).toHaveLength(2);
});

it("takes a correlation ID of 128 characters, and no more", async () => {
  const { dspi } = await rig();
  const withId = async (length: number) => (await dspi("apply", "vocal", `--id=${"x".repeat(length)}`)).code;
  expect([await withId(129), await withId(128)]).toEqual([1, 0]);
});
