import { expect, it } from "vitest";
import { allCommands, commandName, findCommand } from "../../../src/dspi/protocol/commands/catalog.ts";
import { READS, readCall, WRITES, writeCall } from "../../../src/dspi/protocol/commands/operations.ts";
import { crc16 } from "../../../src/dspi/protocol/crc.ts";
import {
  decodeReply,
  decodeRequest,
  encodeNotification,
  encodeReply,
  encodeRequest,
  payloadOf,
} from "../../../src/dspi/protocol/frames.ts";
import { writeField } from "../../../src/dspi/protocol/settings/fields.ts";
import { PARAMETERS } from "../../../src/dspi/protocol/settings/parameters.ts";
import { getCalls, recordFrom, setCall, settingOf } from "../../../src/dspi/protocol/settings/settings.ts";
import { DIALECTS, FRAME_NAMES, frame } from "../rig.ts";

it("computes the CRC's published check value", () => {
  expect(crc16(Buffer.from("123456789"))).toBe(0x29b1);
});

it("decodes and re-encodes every literal frame", () => {
  expect(FRAME_NAMES.length).toBeGreaterThan(100);
  for (const name of FRAME_NAMES) {
    const bytes = frame(name);
    const again =
      bytes[1] === 0x40
        ? encodeNotification(payloadOf(bytes))
        : bytes[1] & 0x80
          ? encodeReply(decodeReply(bytes))
          : encodeRequest(decodeRequest(bytes));
    expect(again, name).toEqual(bytes);
  }
});

it.each(DIALECTS)("builds the literal %s slot and status requests", (dialect) => {
  const calls = {
    "preset-load": writeCall(dialect, WRITES.loadSlot, 3),
    "preset-save": writeCall(dialect, WRITES.saveSlot, 3),
    "preset-delete": writeCall(dialect, WRITES.deleteSlot, 3),
    "set-preset-name": writeCall(dialect, WRITES.nameSlot, 3, Buffer.from("Movies")),
    "get-preset-name": readCall(dialect, READS.slotName, 3),
    "get-active": readCall(dialect, READS.activeSlot),
    "get-directory": readCall(dialect, READS.directory),
    "get-platform": readCall(dialect, READS.platform),
    "get-serial": readCall(dialect, READS.serial),
    "get-bulk-header": readCall(dialect, READS.bulk, 0, 16),
    "get-uart-config": readCall(dialect, READS.uartConfig),
  };
  for (const [name, call] of Object.entries(calls))
    expect(encodeRequest(call), name).toEqual(frame(`${dialect}-${name}`));
});

it.each(DIALECTS)("builds the literal %s parameter writes", (dialect) => {
  const writes: [string, keyof typeof PARAMETERS, number, any][] = [
    ["master-volume", "masterVolume", 0, { value: -20 }],
    ["user-volume", "volume", 0, { value: -12.5 }],
    ["user-mute", "mute", 0, { value: true }],
    ["preamp", "preamp", 1, { value: -6 }],
    ["eq-bypass", "eqBypass", 0, { value: true }],
    ["output-enable", "outputEnabled", 2, { value: true }],
    ["output-gain", "outputGain", 0, { value: -3 }],
    ["output-delay", "outputDelay", 1, { value: 2.5 }],
    ["crosspoint", "route", 0x104, { enabled: true, gain: -6 }],
    ["loudness", "loudness", 0, { value: true }],
    ["crossfeed-preset", "crossfeedPreset", 0, { value: 2 }],
    ["band-linkwitz", "band", 0x200, { type: 11, freq: 50, q: 1, gain: 25, qp: 0.5 }],
  ];
  for (const [name, key, address, values] of writes) {
    const setting = { parameter: PARAMETERS[key], address };
    const record = Buffer.alloc(setting.parameter.size);
    for (const field of setting.parameter.fields)
      writeField(field, record, values[field.name] ?? field.initial);
    const literal = frame(`${dialect}-set-${name}`);
    expect(encodeRequest(setCall(dialect, setting, record)), name).toEqual(literal);
    expect(settingOf(decodeRequest(literal)), name).toEqual(setting);
  }
});

it("knows which GET frames change the device", () => {
  const changes = (name: string) => findCommand(decodeRequest(frame(name)))?.changes;
  expect(["flat-preset-load", "flat-factory-reset", "flat-bootloader"].map(changes)).toEqual([
    true,
    true,
    true,
  ]);
  expect(["flat-get-active", "paged-get-band"].map(changes)).toEqual([false, false]);
  expect(
    allCommands().filter(({ dialect, type, changes }) => dialect === "paged" && type === "get" && changes),
  ).toEqual([]);
  expect(commandName(decodeRequest(frame("paged-preset-load")))).toBe("STORE.PRESET_LOAD");
});

it.each([
  ["flat", PARAMETERS.tubeType, 0, 0x3e, 0x0002],
  ["paged", PARAMETERS.tubeType, 0, 0x0862, 0],
  ["flat", PARAMETERS.limiterGroup, 5, 0x81, 0x0503],
  ["paged", PARAMETERS.limiterGroup, 5, 0x0713, 5],
] as const)(
  "sends a byte of the tube or a limiter to %s firmware as a float",
  (dialect, parameter, address, code, value) => {
    const [setting, payload] = [{ parameter, address }, Buffer.from("00004040", "hex")];
    const [set, get] = [setCall(dialect, setting, Buffer.of(3)), ...getCalls(dialect, setting)];
    expect([set, get]).toMatchObject([
      { type: "set", code, value, payload },
      { type: "get", value, length: 4 },
    ]);
    expect([set, get].map(settingOf)).toEqual([setting, setting]);
    expect(recordFrom(dialect, setting, [payload])).toEqual(Buffer.of(3));
  },
);
