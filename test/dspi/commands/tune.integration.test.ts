import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { openTerminal } from "../../support/terminal.ts";
import { rig } from "../rig.ts";

async function tuning(options: Parameters<typeof rig>[0] = { paced: false }) {
  const bench = await rig(options);
  const get = async (name: string) => (await bench.dspi("get", name, "--json")).json.value;
  const pid = () => Number(readFileSync(bench.sandbox.path("pid"), "utf8"));
  return { ...bench, ...(await openTerminal(bench.sandbox)), get, pid };
}

it("moves, bypasses, undoes and saves a band, and follows a resize", async () => {
  const { start, press, shows, endsRestored, get, events, tmux, screen, dspi } = await tuning();
  await dspi("set", "band.1", "high-pass", "30Hz", "band.2", "peak", "300Hz", "15dB");
  await start("dspi tune");
  await shows(/^Tuning inputs 1 and 2 of slot 1[\s\S]*20k[\s\S]*10 flat[\s\S]* In [\s\S]*q quit\n$/);
  await press("u");
  await shows("Nothing more to undo here");
  await press("t");
  await shows("changes only peaks and shelves");
  await press("6", "Up", "Right", "]", "b");
  await shows("> 6 off: peak 1059 Hz 0.5 dB q=1.5");
  await press("u");
  await shows("> 6 peak 1059 Hz 0.5 dB q=1.5");
  expect(await get("input.2.band.6")).toMatchObject({ type: "peak", gain: 0.5, q: 1.5, bypass: false });
  await press("s", "n");
  await shows("Not saved.");
  expect(events("flash")).toEqual([]);
  await tmux("resize-window", "-x120", "-y40");
  await expect.poll(async () => (await screen()).split("\n")[39]).toContain("q quit");
  await press("s", "y", "q");
  await endsRestored(0);
  await shows("live, and saved in slot 1");
  await dspi("apply", "vocal");
  await dspi("apply", "1");
  expect(await get("input.1.band.6.gain")).toBe(0.5);
});

it("neither undoes a change made elsewhere, nor saves one slot over another", async () => {
  const { start, press, shows, endsRestored, get, events, dspi } = await tuning();
  await start("dspi tune");
  await shows("q quit");
  await press("3", "Up");
  await shows("0.5 dB");
  await dspi("set", "volume", "-40");
  await press("u");
  await shows("Nothing more to undo here");
  expect(await get("volume")).toBe(-40);
  await press("s");
  await shows("Save over slot 1");
  await dspi("apply", "bass");
  const flashWrites = events("flash").length;
  await press("y");
  await shows("Nothing was saved");
  await press("q");
  await endsRestored(0);
  expect(events("flash")).toHaveLength(flashWrites);
});

it("stops switching once another slot has been loaded", async () => {
  const { start, press, shows, get, dspi, sandbox } = await tuning();
  for (const name of ["a", "b"]) sandbox.write(`${name}.txt`, "Filter 1: ON PK Fc 1000 Hz Gain -1 dB Q 1");
  await start("dspi tune a.txt b.txt");
  await shows("Playing A");
  await dspi("apply", "vocal");
  await press("Space");
  await shows("Slot 2 has been loaded meanwhile");
  expect(await get("input.1.preamp")).toBe(-3);
  await press("q");
  await shows("Slot 2 was loaded meanwhile, and is live");
});

it("piles up nothing behind a held key", async () => {
  const { start, press, shows, endsRestored, get, dspi } = await tuning({ paced: true });
  await dspi("set", "band.1", "peak", "100Hz", "0dB");
  await start("dspi tune");
  await shows("q quit");
  await press(...Array(40).fill("Down"), "q");
  await endsRestored(0);
  await shows("are live and not saved");
  expect(await get("input.1.band.1.gain")).toSatisfy((gain: number) => gain < 0 && gain >= -2);
});

it("switches between two EQs at one loudness, with no flash write and one entry to undo", async () => {
  const { start, press, shows, endsRestored, get, dspi, sandbox, events } = await tuning();
  const band = "Filter 1: ON PK Fc 1000 Hz Gain -0.1 dB Q 10";
  sandbox.write("a.txt", `Preamp: -7 dB\n${band}`);
  sandbox.write("b.txt", `${band}\nFilter 2: ON PK Fc 30 Hz Gain -1 dB Q 5`);
  await dspi("set", "volume", "-9", "preamp", "-2");
  const before = (await dspi("get", "--json")).json.settings;
  await start("dspi tune a.txt b.txt");
  for (let round = 0; round < 6; round++) {
    await shows("Playing A (a)");
    await press("Space");
    await shows("Playing B (b, lowered by 5 dB");
    await press("Space");
  }
  await shows("Playing A (a)");
  expect([await get("input.1.preamp"), await get("input.1.band.2.type")]).toEqual([-7, "flat"]);
  await press("b", "q");
  await endsRestored(0);
  await shows("B (b, lowered by 5 dB to match) is live.");
  expect([await get("input.2.preamp"), await get("input.2.band.2.gain")]).toEqual([-7, -1]);
  expect(events("flash", "load", "hazard")).toEqual([]);
  await dspi("undo");
  expect((await dspi("get", "--json")).json.settings).toEqual(before);
  expect((await dspi("undo", "--json")).json.undone).toBe("set volume -9 preamp -2");
});

it("puts the terminal back however it ends", async () => {
  const { start, press, shows, endsRestored, control, pid, tmux, sandbox } = await tuning();
  const endings: [end: () => unknown, exit: number, says: string][] = [
    [() => press("C-c"), 0, "Nothing was changed"],
    [() => process.kill(pid(), "SIGTERM"), 0, "Nothing was changed"],
    [() => process.kill(pid(), "SIGHUP"), 0, "Nothing was changed"],
    [() => control("fault silent"), 4, "dspi: timeout"],
  ];
  for (const [end, exit, says] of endings) {
    await start("dspi tune");
    await shows("q quit");
    await end();
    await endsRestored(exit);
    await shows(says);
  }
  await control("heal");
  await start("dspi tune");
  await shows("q quit");
  await control("unplug");
  await shows(/When the device last answered[\s\S]*exit [24] same modes/);
  await control("plug");
  await press("clear; sh -c 'trap : HUP; dspi tune; echo $? >status'", "Enter");
  await shows("q quit");
  await tmux("kill-server");
  await expect.poll(() => readFileSync(sandbox.path("status"), "utf8")).toBe("0\n");
});
