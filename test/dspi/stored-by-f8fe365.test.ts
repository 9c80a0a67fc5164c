// Files that the released version stored, put where it kept them. fixtures/f8fe365/README.md says how they were made.
import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { crc32, gunzipSync } from "node:zlib";
import { expect, it } from "vitest";
import { dspiSandbox } from "./rig.ts";

const PORT = "sim:flat:rp2040";
const STATE = ".local/state/dspi";

const stored = (name: string) =>
  gunzipSync(readFileSync(join(import.meta.dirname, "fixtures/f8fe365", `${name}.gz`))).toString();

const SETTINGS = JSON.parse(stored("printed-get.json")).settings;
/** As they were before the last two changes. */
const SAVED_SETTINGS = {
  ...SETTINGS,
  volume: -12,
  "input.1.band.9": SETTINGS["input.1.band.10"],
  "input.2.band.9": SETTINGS["input.2.band.10"],
};

function home() {
  const { sandbox, dspi } = dspiSandbox();
  sandbox.env.DSPI_PORT = PORT;
  return { sandbox, dspi, settings: async () => (await dspi("get", "--json")).json.settings };
}

it("opens the built-in simulator's state, and undoes the changes in the undo log", async () => {
  const { sandbox, dspi, settings } = home();
  sandbox.write(`${STATE}/sim/flat%20rp2040.json`, stored("simulator.json"));
  const key = `sim-${process.geteuid!()}-${crc32(`${sandbox.path(STATE)}\0${PORT}`).toString(16)}`;
  chmodSync(sandbox.write(`locks/dspi-${key}@7-8472d147.undo`, stored("log.undo")), 0o600);
  expect(await settings()).toMatchObject(SETTINGS);
  const { active, slots } = (await dspi("presets", "--json")).json;
  expect([active, slots[4]]).toMatchObject([5, { name: "two-way", occupied: true }]);

  for (const change of ["band.9", "volume -20"]) expect((await dspi("undo")).stdout).toContain(change);
  expect(await settings()).toMatchObject(SAVED_SETTINGS);
  expect((await dspi("undo", "--json")).json.outcome).toBe("ok");
  expect(await settings()).toMatchObject({ volume: 0, "output.1.gain": 0, "output.2.delay": 0 });
});

it("applies an export, and gets the settings that were exported", async () => {
  const { sandbox, dspi, settings } = home();
  const file = sandbox.write("two-way.dspipreset", stored("two-way.dspipreset"));
  expect((await dspi("apply", file, "--volumes", "--json")).json.outcome).toBe("ok");
  expect(await settings()).toMatchObject(SAVED_SETTINGS);
});

it("decodes a capture to the same frames", async () => {
  const { sandbox, dspi } = home();
  const { lines } = await dspi("decode", sandbox.write("session.cap", stored("session.cap")), "--json");
  const before = stored("printed-decode.json").trim().split("\n");
  expect(lines).toMatchObject(before.map((line) => JSON.parse(line)));
});

it("finds a request in the trace log, after adding to that log", async () => {
  const { sandbox, dspi } = home();
  sandbox.write(`${STATE}/trace.log`, stored("trace.log"));
  await dspi("status");
  expect((await dspi("trace", "old-band", "--json")).json).toMatchObject(
    JSON.parse(stored("printed-trace.json")),
  );
});
