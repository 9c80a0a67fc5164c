import { expect, it } from "vitest";
import { DIALECTS, rig } from "../rig.ts";

async function watching(options: Parameters<typeof rig>[0], ...args: string[]) {
  const box = await rig({ notify: true, ...options });
  const watch = box.start(["watch", ...args]);
  await expect.poll(watch.stderr).toContain("Watching");
  return { ...box, watch };
}

it.each(DIALECTS)("prints a turned knob and another controller's load, on %s firmware", async (dialect) => {
  const { watch, control } = await watching({ dialect }, "--json", "--count=2", "--linger=0");
  await control("volume -12");
  await control("load 3");
  expect((await watch.finished).lines).toMatchObject([
    { event: "PARAM_CHANGED", arguments: { volume: -12, by: "control" } },
    { event: "PRESET_LOADED", arguments: { slot: 3 } },
  ]);
});

it("reports the events that the device dropped", async () => {
  const { watch, control } = await watching({}, "--json", "--count=32");
  await control("volume -1");
  await expect.poll(watch.stdout).toContain("volume");
  // Forty at once, into a queue of 31.
  for (let turn = 0; turn < 40; turn++) void control(`volume -${2 + turn}`);
  expect((await watch.finished).lines.filter(({ event }) => event === "GAP")).toMatchObject([{ missed: 9 }]);
});

it("carries on after an unplug", async () => {
  const { watch, control } = await watching({});
  await control("unplug");
  await control("plug");
  await expect.poll(watch.stderr).toContain("Listening again");
  await control("volume -7");
  await expect.poll(watch.stdout).toContain("PARAM_CHANGED volume=-7dB by=control");
});

it("says how to switch notifications on, which USB does not need", async () => {
  const { dspi } = await rig();
  const { code, stderr } = await dspi("watch");
  expect([code, stderr]).toEqual([3, expect.stringContaining("dspi uart enable --notify")]);
  expect((await dspi("watch", "--port=sim:usb", "--duration=10ms")).code).toBe(0);
});
