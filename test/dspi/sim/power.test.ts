import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { RP2040, RP2350 } from "../../../src/dspi/protocol/chips.ts";
import {
  type Call,
  READS,
  readCall,
  WRITES,
  writeCall,
} from "../../../src/dspi/protocol/commands/operations.ts";
import { Status } from "../../../src/dspi/protocol/commands/status.ts";
import { PARAMETERS, type Parameter } from "../../../src/dspi/protocol/settings/parameters.ts";
import { setCall } from "../../../src/dspi/protocol/settings/settings.ts";
import { WIRING } from "../../../src/dspi/protocol/settings/wiring.ts";
import { respond } from "../../../src/dspi/sim/firmware/firmware.ts";
import type { SimulatorOptions } from "../../../src/dspi/sim/simulator.ts";
import { Sandbox } from "../../support/sandbox.ts";
import { connectSimulator, DIALECTS, watchedSimulator } from "../rig.ts";

const { masterVolume, source, volume } = PARAMETERS;
const float = (value: number) => Buffer.from(Float32Array.of(value).buffer);

/** The firmware on a clock that the test moves. */
function firmware(options: SimulatorOptions) {
  const watched = watchedSimulator(options);
  const { core } = watched.simulator;
  const { dialect } = core.model;
  let now = 1e9;
  const pass = (ms: number) => {
    now += ms;
    core.catchUp(now);
  };
  const send = (call: Call, thenMs = 2000) => {
    const reply = respond(core, call, "uart", now)!;
    pass(thenMs);
    return reply;
  };
  return {
    ...watched,
    core,
    pass,
    send,
    set: (parameter: Parameter, record: Buffer) => send(setCall(dialect, { parameter, address: 0 }, record)),
    wire: (name: string, ...record: number[]) =>
      WIRING.find((wire) => wire.name === name)!
        .calls(dialect, Buffer.from(record))
        .map((call) => send(call))[0],
    level: (parameter: Parameter) => core.memory.live.readFloatLE(parameter.offset(0)),
    source: () => core.memory.live[source.offset(0)],
  };
}

describe.each(DIALECTS)("%s firmware", (dialect) => {
  it("boots the start-up slot at the stored master volume, and forgets the rest", () => {
    const { core, memory, send, set, level } = firmware({ dialect });
    set(masterVolume, float(-45));
    send(writeCall(dialect, WRITES.storeMasterVolume));
    send(writeCall(dialect, WRITES.startup, 0, Buffer.of(0, 2)));
    set(masterVolume, float(-3));
    set(volume, float(-40));
    send(writeCall(dialect, WRITES.loadSlot, 1));
    core.powerCycle();
    expect([memory.active, level(masterVolume), level(volume), level(PARAMETERS.preamp)]).toEqual([
      2, -45, 0, -6,
    ]);

    send(writeCall(dialect, WRITES.startup, 0, Buffer.of(1, 0)));
    send(writeCall(dialect, WRITES.loadSlot, 1));
    core.powerCycle();
    expect(memory.active).toBe(1);
    core.damagedSlots.add(1);
    core.powerCycle();
    expect([memory.active, level(PARAMETERS.preamp)]).toEqual([1, 0]);
  });

  it.each([
    ["between two requests, unnoticed", "restart,after=1,ms=0", []],
    ["and loses the request", "restart,after=1,ms=50", ["timeout"]],
  ])("restarts %s", async (_, fault, seen) => {
    const { device, simulator, control, faults } = await connectSimulator({ dialect, paced: false });
    const changes: [number, string][] = [];
    simulator.watchLive((live, cause) => changes.push([live.readFloatLE(volume.offset(0)), cause]));
    await control(`fault ${fault}`);
    await device.session.send(setCall(dialect, { parameter: volume, address: 0 }, float(-40)));
    await device.read(READS.activeSlot);
    expect(changes).toEqual([
      [-40, "write"],
      [0, "restart"],
    ]);
    expect([faults, device.session.lostReplies]).toEqual([seen, seen.length]);
  });

  it("switches to a slot's source a whole DAC mute hold after the load, and the fork then resets the volume", () => {
    const device = firmware({ dialect, usbResetsVolume: true });
    const { send, set, wire, pass, memory, level } = device;
    wire("dac-mute", 1, 1, 22, 0, 0x90, 1, ...Array(10).fill(0));
    set(source, Buffer.of(1));
    send(writeCall(dialect, WRITES.loadSlot, 2), 700);
    expect([memory.active, device.source(), level(volume)]).toEqual([2, 1, 0]);
    pass(300);
    expect([device.source(), level(volume)]).toEqual([0, -20]);
  });

  it("ignores a source until it is enabled, and then renames the inputs", () => {
    const device = firmware({ dialect });
    expect(device.set(source, Buffer.of(4)).status).toBe(dialect === "flat" ? Status.OK : Status.STATE);
    expect(device.source()).toBe(0);
    device.wire("spdif.inputs", 2);
    device.set(source, Buffer.of(4));
    expect([device.source(), device.memory.live.toString("latin1", 4088, 4098)]).toEqual([4, "SPDIF 2 L\0"]);
  });
});

it("refuses pins in paged firmware's own statuses", () => {
  const { wire } = firmware({ dialect: "paged" });
  const statuses = [23, 16, 27].map((pin) => wire("output.1.pin", pin).status);
  expect(statuses).toEqual([Status.PIN_INVALID, Status.PIN_IN_USE, Status.OK]);
});

it("reads an RP2040's meters 6.02 dB high", () => {
  const [small, large] = [RP2040, RP2350]
    .map((chip) => firmware({ chip }))
    .map(({ send }) => send(readCall("paged", READS.levels)).payload.readUInt16LE(0));
  expect(small / large).toBeCloseTo(2, 0);
});

it("opens a state file of version 0.1", () => {
  const stored = gunzipSync(readFileSync(join(import.meta.dirname, "../fixtures/sim-state-0.1.json.gz")));
  const stateFile = new Sandbox().write("state.json", stored.toString());
  const { core, memory, level, send } = firmware({ dialect: "flat", chip: RP2040, stateFile });
  expect([memory.active, level(masterVolume), level(PARAMETERS.preamp)]).toEqual([2, -33, -6]);
  expect(send(readCall("flat", READS.dacMute)).payload).toEqual(Buffer.alloc(16));
  core.powerCycle();
  expect([memory.active, level(masterVolume)]).toEqual([0, -20]);
});
