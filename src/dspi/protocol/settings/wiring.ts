// A board's pins and clocks. Most are read from the bulk block, and their SETs follow no common pattern.
import { type Chip, range } from "../chips.ts";
import { type Call, writeCall } from "../commands/operations.ts";
import type { Dialect } from "../frames.ts";
import type { Field } from "./fields.ts";
import type { Parameter } from "./parameters.ts";

export interface WiringParameter extends Parameter {
  /** Its place in the `io` block of a `.dspipreset`. */
  key: string;
  index?: number | undefined;
  /** The file's value for each byte that the bulk block can hold. */
  meanings: readonly (number | boolean | undefined)[];
  /** The SETs that store this record. */
  calls(dialect: Dialect, record: Buffer): Call[];
}

interface Shape {
  meanings?: WiringParameter["meanings"];
  /** What people call each byte, where that is not the file's value. */
  standsFor?: Field["standsFor"];
  unit?: string;
  /** Given where it has a GET that answers with the bulk block's record. */
  flatGet?: number;
  index?: number;
  /** The address in its SET, where that is not `index`. */
  address?: number;
  needsRp2350?: boolean;
  /** The number that its SET carries for a byte of the bulk block. */
  sent?: (byte: number) => number;
  calls?: WiringParameter["calls"];
}

/** The first bulk format that has all of the wiring where this table puts it. */
const WIRING_FORMAT = 28;
export const NO_PIN = 0xff;
const GPIOS = Array.from({ length: 48 }, (_, pin) => pin);
const SWITCH = { meanings: [false, true] };
const MODE = { meanings: [0, 1] };
const RATES = [44_100, 48_000, 96_000];
/** In later additions to the bulk block, 0 means "absent", so each value is stored plus one. */
const plusOne = (meanings: WiringParameter["meanings"], standsFor: Field["standsFor"] = meanings): Shape => ({
  standsFor: [undefined, ...standsFor],
  meanings: [undefined, ...meanings],
  sent: (byte) => byte - 1,
});

/** Flat firmware takes most of these in the wValue of a GET frame, with the address in one of its bytes. */
function byteCall(dialect: Dialect, flat: number, paged: number, address: number, value: number): Call {
  const call = writeCall(dialect, { flat, paged }, address, Buffer.of(value));
  if (call.type === "set") return call;
  return { ...call, value: flat === 0x7c || flat === 0xc0 ? (value << 8) | address : (address << 8) | value };
}

function wire(
  name: string,
  key: string,
  [flat, paged]: [number, number],
  offset: number,
  initial: number,
  shape: Shape = {},
): WiringParameter {
  const { meanings = GPIOS, index, address = index ?? 0, needsRp2350, sent = (byte) => byte } = shape;
  const { standsFor = meanings, unit, flatGet = 0 } = shape;
  return {
    name,
    role: "wiring",
    scope: "device",
    flatSet: flat,
    flatGet,
    paged,
    wValue: address,
    size: 1,
    offset: () => offset,
    fields: [{ name: "value", at: 0, type: "u8", initial, standsFor, unit, isPin: name.endsWith("pin") }],
    since: WIRING_FORMAT,
    needsRp2350,
    key,
    index,
    meanings,
    calls: shape.calls ?? ((dialect, [byte = 0]) => [byteCall(dialect, flat, paged, address, sent(byte))]),
  };
}

const RP2350_ONLY = { needsRp2350: true };
const CLOCK_MODES = ["master", "slave"];
/** The first S/PDIF input is always enabled, and each of the others has a bit. */
const SPDIF_INPUT_SETS = range(8).map((bits) => [
  1,
  ...[2, 3, 4].filter((input) => (bits >> (input - 2)) & 1),
]);

export const DAC_MUTE: WiringParameter = {
  ...wire("dac-mute", "dacHwMute", [0xea, 0x0440], 4764, 0, { flatGet: 0xeb }),
  size: 16,
  writesFlash: true,
  fields: [
    { name: "enabled", at: 0, type: "flag", initial: false },
    { name: "activeLow", label: "active-low", at: 1, type: "flag", initial: true },
    {
      name: "pin",
      at: 2,
      type: "u8",
      initial: NO_PIN,
      isPin: true,
      standsFor: Object.assign([...GPIOS], { [NO_PIN]: "none" }),
    },
    { name: "holdMs", label: "hold", at: 4, type: "u16", initial: 5, unit: "ms", min: 0, max: 500 },
    { name: "releaseMs", label: "release", at: 6, type: "u16", initial: 0, unit: "ms", min: 0, max: 500 },
  ],
  calls: (dialect, record) => [writeCall(dialect, { flat: 0xea, paged: 0x0440 }, 0, record)],
};

/** A pair of outputs has one pin and one type, which are named after the first of the two. */
export const WIRING: readonly WiringParameter[] = [
  wire("i2s.bck-pin", "i2sBckPin", [0xc2, 0x0c10], 4636, 14),
  wire("i2s.slave-bck-pin", "i2sBckPinSlave", [0xc2, 0x0c10], 4641, 26, { address: 1 }),
  wire("i2s.clock-pins", "i2sClockPinMode", [0xfe, 0x0c11], 4640, 1, plusOne([0, 1], ["shared", "split"])),
  wire("i2s.clock", "i2sClockMode", [0x88, 0x0c12], 4728, 0, { ...MODE, standsFor: CLOCK_MODES }),
  wire("mck.pin", "mckPin", [0xc6, 0x0c21], 4637, 13),
  wire("mck.multiplier", "mckMultiplier", [0xc8, 0x0c22], 4639, 0, { meanings: [128, 256] }),
  wire("mck.enabled", "mckEnabled", [0xc4, 0x0c20], 4638, 0, SWITCH),
  ...range(5).map((index) =>
    wire(`output.${2 * index + 1}.pin`, "outputPins", [0x7c, 0x0411], 817 + index, 6 + index, {
      index,
      flatGet: 0x7d,
      needsRp2350: index > 2,
    }),
  ),
  ...range(4).map((index) =>
    wire(`output.${2 * index + 1}.type`, "outputSlotTypes", [0xc0, 0x0410], 4632 + index, 0, {
      ...MODE,
      standsFor: ["spdif", "i2s"],
      index,
      flatGet: 0xc1,
      needsRp2350: index > 1,
    }),
  ),
  wire("spdif.1.pin", "spdifRxPins", [0xe4, 0x0322], 4717, 5, { index: 0 }),
  ...[1, 2].map((index) =>
    wire(`spdif.${index + 1}.pin`, "spdifRxPins", [0xe4, 0x0322], 4723 + index, 19 + index, { index }),
  ),
  wire("spdif.4.pin", "spdifRxPin4", [0xe4, 0x0322], 4726, 22, { address: 3 }),
  wire("spdif.inputs", "spdifEnabledExt", [0xe9, 0x0323], 4727, 1, {
    ...plusOne(range(8), SPDIF_INPUT_SETS),
    calls: (dialect, [byte = 1]) =>
      [0, 1, 2].map((bit) => byteCall(dialect, 0xe9, 0x0323, bit + 1, ((byte - 1) >> bit) & 1)),
  }),
  wire("i2s.input.1.pin", "i2sRxPins", [0xf1, 0x0330], 4718, 1, { index: 0 }),
  ...[1, 2, 3].map((index) =>
    wire(`i2s.input.${index + 1}.pin`, "i2sRxPins", [0xf1, 0x0330], 4720 + index, 1 + index, {
      index,
      ...RP2350_ONLY,
    }),
  ),
  wire("i2s.input.channels", "i2sInputChannels", [0xf3, 0x0331], 4720, 2, {
    meanings: GPIOS.slice(0, 9).map((count) => (count > 0 && count % 2 === 0 ? count : undefined)),
  }),
  wire("i2s.input.rate", "i2sInputRateHz", [0xed, 0x0332], 4719, 1, {
    meanings: RATES,
    unit: "Hz",
    calls: (dialect, [byte = 1]) => {
      const rate = Buffer.alloc(4);
      rate.writeUInt32LE(RATES[byte] ?? 0);
      return [writeCall(dialect, { flat: 0xed, paged: 0x0332 }, 0, rate)];
    },
  }),
  wire("adat.output.pin", "adatPin", [0xcc, 0x0431], 5869, 12, RP2350_ONLY),
  wire("adat.output.enabled", "adatEnabled", [0xca, 0x0430], 5868, 0, { ...SWITCH, ...RP2350_ONLY }),
  wire("adat.input.pin", "adatInputPin", [0x6a, 0x0341], 4729, 0, {
    meanings: [NO_PIN, ...GPIOS.slice(1)],
    standsFor: ["none", ...GPIOS.slice(1)],
    sent: (byte) => byte || NO_PIN,
    ...RP2350_ONLY,
  }),
  wire("adat.input.clock", "adatInputClockMode", [0x6c, 0x0342], 4731, 1, {
    ...plusOne([0, 1], CLOCK_MODES),
    ...RP2350_ONLY,
  }),
  wire("adat.input.enabled", "adatInputEnabled", [0x68, 0x0340], 4730, 1, {
    ...plusOne([false, true]),
    ...RP2350_ONLY,
  }),
  DAC_MUTE,
];

export const isWiring = (parameter: Parameter): parameter is WiringParameter => "calls" in parameter;

export const wiringOf = (chip: Chip) =>
  WIRING.filter(({ needsRp2350 }) => !needsRp2350 || chip.name === "RP2350");
