import { expect, it } from "vitest";
import { RP2040 } from "../../../src/dspi/protocol/chips.ts";
import { usbRig } from "../link/usb/usb-rig.ts";
import { DIALECTS, QUICK, rig } from "../rig.ts";

it("names the device and sets its latency, once each, and they outlast a power cut", async () => {
  const { dspi, events, simulator } = await rig(QUICK);
  for (const _ of [1, 2]) await dspi("set", "device.name", "Living room", "latency", "2ms");
  simulator.core.powerCycle();
  expect((await dspi("get", "device.name", "latency", "--json")).json.settings).toEqual({
    "device.name": "Living room",
    latency: 2,
  });
  expect(events("flash")).toHaveLength(2);
  expect((await dspi("set", "latency", "5")).stderr).toContain("0.67, 1, 2, 3, 4, 6, 8 ms");
  expect((await dspi("undo")).stdout).toMatch(/latency +2 ms +→ +4 ms/);
});

it("says that earlier firmware has no name", async () => {
  const { dspi } = await rig({ ...QUICK, dialect: "flat" });
  expect((await dspi("get", "device.name")).stderr).toContain("too old");
  expect((await dspi("get", "--json")).json.settings).toMatchObject({ "persistence.wiring": "preset" });
});

it("finds channels by their own names", async () => {
  const { dspi, sandbox } = await rig({ ...QUICK, chip: RP2040 });
  await dspi("set", "output.1.name=Tweeter 1.5", "output.3.name=Sub", "output.4.name=Volume");
  const changed = async (...words: string[]) =>
    (await dspi(...words, "--json")).json.changes.map(({ setting }: { setting: string }) => setting);
  expect(
    await changed(
      "set",
      "volume",
      "-9",
      "TWEETER 1.5.gain",
      "-3",
      "route.USB 2.sub",
      "on",
      "volume,sub.mute",
      "on",
    ),
  ).toEqual(["volume", "output.1.gain", "route.2.3", "output.4.mute", "output.3.mute"]);
  expect((await dspi("get", "sub", "Volume", "--json")).json.settings).toMatchObject({
    "output.3.name": "Sub",
    volume: -9,
  });
  sandbox.write("cut.txt", "Filter 1: ON PK Fc 60 Hz Gain -4 dB Q 2");
  expect(await changed("apply", "cut.txt", "--channel", "Sub")).toEqual(["output.3.band.1"]);
  expect((await dspi("set", "Sub.preamp", "-1")).stderr).toContain("Sub is output.3, which has no setting");
  await dspi("set", "output.2.name", "sub");
  expect((await dspi("set", "Sub.gain", "-1")).stderr).toContain("is the name of output.2 and output.3");
});

it("refuses a field called constructor like any other that does not exist", async () => {
  const { dspi } = await rig(QUICK);
  for (const words of [
    ["get", "volume.constructor"],
    ["set", "band.1", "constructor"],
  ])
    expect((await dspi(...words, "--json")).json).toMatchObject({ outcome: "invalid" });
});

it("takes sub for the PDM output, and an output's name in tone", async () => {
  const { dspi, events } = await rig(QUICK);
  await dspi("set", "sub.enabled", "on", "route.1.sub", "on", "output.2.name", "Left");
  expect((await dspi("tone", "sub", "left", "--invert=left", "--duration=100ms")).code).toBe(0);
  expect(events("tone")).toMatchObject([{ mask: 256 }, { mask: 2 }]);
  expect((await dspi("tone", "woofer")).stderr).toContain('no output called "woofer"');
});

it("tells of what a change or its undo puts at risk", async () => {
  const { dspi } = await rig(QUICK);
  expect((await dspi("set", "route.1.1", "on", "20dB")).stdout).toContain("output 1 peaks at +20 dB");
  expect((await dspi("set", "output.1.channel-delay", "5")).stdout).toContain("output.1.delay");
  expect((await dspi("set", "psybass.outputs", "1-9")).stdout).toContain("Nothing differs");
  expect((await dspi("set", "band.1.freq", "2kh")).stderr).toContain("takes 10 Hz to");
  await dspi("set", "output.2.crossover.1", "lr4-hp", "2500");
  expect((await dspi("undo")).stdout).toContain("removes the 2500 Hz high-pass");
});

it("asks before a reset or the bootloader, and says what follows", async () => {
  const { dspi, events } = await rig({ ...QUICK, dialect: "flat", chip: RP2040 });
  for (const command of ["reset", "bootloader"]) expect((await dspi(command)).stderr).toContain("--yes");
  expect(events("request")).toEqual([]);
  expect((await dspi("reset", "--yes")).stdout).toContain("The device is muted");
  expect((await dspi("bootloader", "--yes")).stdout).toContain("A drive called RPI-RP2");
});

it.each(DIALECTS)("takes %s firmware leaving the USB bus for its bootloader as success", async (dialect) => {
  const { dspi } = await usbRig({ dialect });
  expect((await dspi("bootloader", "--yes", "--json")).json).toMatchObject({
    outcome: "ok",
    drive: "RP2350",
  });
});
