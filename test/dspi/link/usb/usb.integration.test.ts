import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { openUsbLink } from "../../../../src/dspi/link/usb/usb-link.ts";
import { CHIPS } from "../../../../src/dspi/protocol/chips.ts";
import { Cable } from "../../../../src/dspi/sim/cable.ts";
import { runControl } from "../../../../src/dspi/sim/controls.ts";
import { SimulatedUsbDevice } from "../../../../src/dspi/sim/usb.ts";
import { DIALECTS, watchedSimulator } from "../../rig.ts";
import { linkContract } from "../contract.ts";
import { usbRig } from "./usb-rig.ts";

linkContract("USB", usbRig);

it("uses only what the installed usb package has", () => {
  const require = createRequire(import.meta.url);
  const { usb } = require("usb");
  const real = require(join(dirname(require.resolve("usb")), "../index.js")).UsbDevice.prototype;
  const used = Object.getOwnPropertyNames(SimulatedUsbDevice.prototype).filter((name) => name !== "control");
  expect(used.filter((name) => typeof real[name] !== "function")).toEqual([]);
  expect(usb.getDevices).toBeTypeOf("function");
});

it("claims only the control interface, and gives it back", async () => {
  const { dspi, device } = await usbRig();
  await dspi("status");
  expect([...device.claimed]).toEqual([2]);
  await dspi("owner", "stop");
  expect([...device.claimed]).toEqual([]);
});

it("asks which of several devices is meant, and says when there is none", async () => {
  const { dspi, devices, memory } = await usbRig();
  const second = watchedSimulator();
  devices.push(new SimulatedUsbDevice(second.simulator, "B2"));
  const asked = await dspi("apply", "vocal");
  expect([asked.code, asked.stderr]).toEqual([1, expect.stringMatching(/usb:51AB\w+, usb:B2/)]);
  expect((await dspi("ports")).stdout).toMatch(/usb:B2 +DSPi +free/);
  expect((await dspi("apply", "vocal", "--port=usb:b2")).code).toBe(0);
  expect([memory.active, second.memory.active]).toEqual([0, 1]);
  devices.length = 0;
  expect((await dspi("apply", "vocal", "--json")).json).toMatchObject({
    outcome: "unreachable",
    hint: expect.stringContaining("--port sim"),
  });
});

it("explains an interface that a Console holds, and a permission error", async () => {
  const { dspi, device } = await usbRig();
  device.claimed.add(2);
  expect((await dspi("status", "--json")).json).toMatchObject({
    outcome: "busy",
    hint: expect.stringContaining("Console"),
  });
  expect((await dspi("doctor")).stdout).toMatch(/FAILED holder .*control interface/);
  device.open = () => Promise.reject(new Error("open error: permission denied (errno 13)"));
  expect((await dspi("status", "--json")).json).toMatchObject({
    outcome: "unreachable",
    hint: expect.stringContaining("udev"),
  });
  expect((await dspi("doctor")).stdout).toMatch(/FAILED permission/);
  expect((await dspi("ports", "--udev-rule")).stdout).toContain('ATTR{idProduct}=="feaa"');
});

describe.each(DIALECTS)("dspi uart on %s firmware", (dialect) => {
  it("switches on a UART that then answers, and off again", async () => {
    const { dspi, sandbox, simulator, events } = await usbRig({ dialect });
    const uart = sandbox.path("uart");
    const cable = new Cable(simulator, uart);
    await cable.plug();
    sandbox.defer(() => cable.unplug());
    expect((await dspi("uart", "status", "--json")).json).toMatchObject({ enabled: false, running: false });
    const enabled = await dspi("uart", "enable", "--tx=20", "--notify");
    expect(enabled.stdout).toMatch(/GPIO 21 \(RX\)[\s\S]*--port \S+ --baud 115200/);
    expect((await dspi("uart", "status", "--port", uart, "--json")).json).toMatchObject({
      running: true,
      tx: 20,
      rx: 21,
      notify: true,
    });
    expect((await dspi("uart", "enable", "--json")).json).toMatchObject({ changed: false, notify: true });
    expect((await dspi("uart", "disable", "--port", uart)).stderr).toContain("--port usb");
    expect((await dspi("uart", "disable", "--json")).json).toMatchObject({ running: false });
    expect(events("flash")).toHaveLength(2);
  });

  it("checks the pin rules first, and reports a pin that the device finds taken", async () => {
    const { dspi, events } = await usbRig({ dialect });
    for (const bad of [["--tx=17"], ["--tx=24"], ["--tx=16", "--rx=5"], ["--baud=300"]]) {
      expect((await dspi("uart", "enable", ...bad)).code).toBe(1);
    }
    expect(events("request").filter(({ type }) => type === "set")).toEqual([]);
    expect((await dspi("uart", "enable", "--tx=8", "--json")).json).toMatchObject({
      outcome: "failed",
      message: expect.stringContaining("in use"),
    });
    expect((await dspi("uart", "enable", "--baud=921600", "--json")).json).toMatchObject({
      outcome: "ok",
      baud: 921_600,
    });
  });
});

describe.each(DIALECTS)("notifications over USB on %s firmware", (dialect) => {
  it("do not hold up opening, and those queued before it are dropped", async () => {
    const { simulator } = watchedSimulator({ dialect });
    const device = new SimulatedUsbDevice(simulator);
    const read = vi.spyOn(device, "transferIn");
    // A slow read counts as an empty queue, and a busy machine can make any read slow.
    const clock = vi.spyOn(process, "uptime").mockReturnValue(process.uptime());
    onTestFinished(() => clock.mockRestore());
    const heard: number[] = [];
    for (const volume of [-1, -2, -3]) await runControl(`volume ${volume}`, simulator);
    const ignore = () => {};
    const notification = (packet: Buffer) => heard.push(packet.readFloatLE(12));
    const link = await openUsbLink(
      { device },
      { bytes: ignore, trace: ignore, fault: ignore, lost: ignore, notification },
    );
    expect(read.mock.settledResults.filter(({ type }) => type === "fulfilled")).toEqual([]);
    await expect.poll(() => read.mock.calls.length).toBeGreaterThan(6);
    await runControl("volume -9", simulator);
    await expect.poll(() => heard).toEqual([-9]);
    await link.close();
  });
});

it("ends a transfer that the system never completes, and still frees the interface", async () => {
  const { dspi, device } = await usbRig();
  await dspi("status");
  const never = () => new Promise<never>(() => {});
  Object.assign(device, { controlTransferIn: never, transferIn: never });
  expect((await dspi("apply", "vocal", "--timeout=50ms", "--json")).json.outcome).toBe("timeout");
  expect([(await dspi("owner", "stop")).code, device.claimed.size]).toEqual([0, 0]);
});

it("lists a claimed interface as used, and leaves a free one free", async () => {
  const { dspi, device } = await usbRig();
  expect([(await dspi("ports")).stdout, device.claimed.size]).toEqual([
    expect.stringMatching(/DSPi +free/),
    0,
  ]);
  device.claimed.add(2);
  expect((await dspi("ports")).stdout).toMatch(/DSPi +used by another program/);
});

it.each(CHIPS)("offers only UART pins that a new $name takes", async (chip) => {
  const { dspi } = await usbRig({ chip, isNew: true, audio: false });
  const offered = (await dspi("uart", "enable", "--tx=17", "--json")).json.hint.match(/\b\d\d?\b/g);
  expect(offered).toHaveLength(4);
  for (const tx of offered) expect((await dspi("uart", "enable", `--tx=${tx}`)).stderr).toBe("");
});
