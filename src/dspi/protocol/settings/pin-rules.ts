// Which changes to pins and clocks the firmware accepts, given how the board is wired now.
import { type Chip, range } from "../chips.ts";
import { PARAMETERS } from "./parameters.ts";
import type { UartConfig } from "./uart-config.ts";
import { DAC_MUTE, NO_PIN, type WiringParameter, wiringOf } from "./wiring.ts";

export interface Board {
  chip: Chip;
  /** The live state, as a whole bulk block. */
  bulk: Buffer;
  uart?: UartConfig;
}

export interface PinRefusal {
  /** `running`: the pin's own output must be switched off first. */
  kind: "bad-pin" | "pin-taken" | "running" | "unsupported" | "bad-value";
  reason: string;
  /** For `pin-taken`, who has the pin. */
  holder?: string;
  /** For `running`, the settings that must be off. */
  switches?: string[];
}

const [SPDIF, I2S, ADAT, SPDIF_2] = [1, 2, 3, 4];
/** Only these GPIOs can put out a clock. */
const MCK_PINS = { RP2040: [21], RP2350: [13, 15, 21] };
const LONGEST_DAC_MUTE_MS = 500;

/** GPIO 23 to 25 serve the board's power supply and LED. */
export const isUsablePin = (pin: number, chip: Chip) =>
  pin <= (chip.name === "RP2040" ? 28 : 29) && (pin < 23 || pin > 25);

/** Each bit clock has its word clock on the next pin. */
const clockPair = (pin: number) => [pin, pin + 1];
const i2sInputName = (pair: number) => `i2s.input.${pair + 1}.pin`;

/** The present wiring, by the keys and values of a preset file's `io` block. */
export function wiringIn({ chip, bulk }: Board) {
  const all = (key: string) =>
    wiringOf(chip)
      .filter((wire) => wire.key === key)
      .map((wire) => Number(wire.meanings[bulk.readUInt8(wire.offset(0))] ?? 0));
  const one = (key: string) => all(key)[0] ?? 0;
  const isSplit = one("i2sClockPinMode") === 1;
  return {
    all,
    one,
    isSplit,
    source: bulk.readUInt8(PARAMETERS.source.offset(0)),
    hasI2sOutput: all("outputSlotTypes").includes(1),
    spdifPins: [...all("spdifRxPins"), one("spdifRxPin4")],
    /** A bit for each S/PDIF input. The first is always enabled. */
    spdifEnabled: (one("spdifEnabledExt") << 1) | 1,
  };
}

/** `user` is the setting that holds the pin, or the UART. */
export type Claim = [pin: number, user: string];

const UART = "the UART";

/** The pins that are in use. `clocks` and `i2sInputs` add those that are set aside for them but idle. */
export function claims(board: Board, { clocks = false, i2sInputs = false } = {}): Claim[] {
  const { all, one, source, isSplit, hasI2sOutput, spdifPins, spdifEnabled } = wiringIn(board);
  const { bulk, uart } = board;
  const when = (isOn: unknown, user: string, ...pins: number[]) =>
    isOn ? pins.filter((pin) => pin !== NO_PIN).map((pin): Claim => [pin, user]) : [];
  const hasClocks = clocks || hasI2sOutput || source === I2S;
  const dacMute = DAC_MUTE.offset(0);
  return [
    ...all("outputPins").flatMap((pin, index) => when(true, `output.${2 * index + 1}.pin`, pin)),
    ...spdifPins.flatMap((pin, index) => when((spdifEnabled >> index) & 1, `spdif.${index + 1}.pin`, pin)),
    ...all("i2sRxPins").flatMap((pin, pair) =>
      when(i2sInputs || pair < one("i2sInputChannels") / 2, i2sInputName(pair), pin),
    ),
    ...when(hasClocks, "i2s.bck-pin", ...clockPair(one("i2sBckPin"))),
    ...when(hasClocks && isSplit, "i2s.slave-bck-pin", ...clockPair(one("i2sBckPinSlave"))),
    ...when(one("mckEnabled"), "mck.pin", one("mckPin")),
    ...when(one("adatEnabled"), "adat.output.pin", one("adatPin")),
    ...when(one("adatInputEnabled"), "adat.input.pin", one("adatInputPin")),
    ...when(bulk[dacMute], DAC_MUTE.name, bulk.readUInt8(dacMute + 2)),
    ...(uart ? when(uart.enabled, UART, uart.tx, uart.rx) : []),
  ];
}

export const takenReason = ([pin, user]: Claim) =>
  `GPIO ${pin} is taken by ${user}${user.endsWith("bck-pin") ? " (a bit clock, with its word clock on the next pin)" : ""}`;

function checkPins(board: Board, pins: number[], taken = claims(board), except = ""): PinRefusal | undefined {
  const bad = pins.find((pin) => !isUsablePin(pin, board.chip));
  if (bad === NO_PIN) return { kind: "bad-pin", reason: "it needs a pin first" };
  if (bad !== undefined)
    return { kind: "bad-pin", reason: `GPIO ${bad} cannot be used on an ${board.chip.name}` };
  const claim = taken.find(([pin, user]) => pins.includes(pin) && user !== except);
  return claim && { kind: "pin-taken", reason: takenReason(claim), holder: claim[1] };
}

export const uartPinRefusal = (board: Board, { tx, rx }: UartConfig) =>
  checkPins(board, [tx, rx], claims(board, { clocks: true }), UART);

/** Whether the firmware will switch to this source. S/PDIF 2 to 4 and ADAT must be enabled first. */
export function isSourceEnabled(board: Board, source: number): boolean {
  const { one, spdifEnabled } = wiringIn(board);
  if (source === ADAT) return one("adatInputEnabled") === 1;
  return source < SPDIF_2 || ((spdifEnabled >> (source - SPDIF_2 + 1)) & 1) === 1;
}

const running = (what: string, ...switches: string[]): PinRefusal => ({
  kind: "running",
  reason: `${what} must be off first`,
  switches,
});
const i2sRunning = ({ chip }: Board) =>
  running("every I2S output", ...range(chip.outputs >> 1).map((pair) => `output.${2 * pair + 1}.type`));
const inUse = (what: string): PinRefusal => ({ kind: "pin-taken", reason: `${what} is the source in use` });

/** The two pairs of clocks keep off each other's pins even while they are idle. */
function checkClockPair(board: Board, pin: number, isSlavePair: boolean): PinRefusal | undefined {
  const otherName = isSlavePair ? "i2s.bck-pin" : "i2s.slave-bck-pin";
  const other = claims(board, { clocks: true }).filter(([, user]) => user === otherName);
  return checkPins(board, clockPair(pin), [...claims(board), ...other]);
}

const checkI2sInput = (board: Board, pin: number, pair: number) =>
  checkPins(board, [pin], claims(board, { clocks: true, i2sInputs: true }), i2sInputName(pair));

/** The ADAT input may share the output's pin, as a loopback. */
const checkAdatInput = (board: Board, pin: number) =>
  pin === wiringIn(board).one("adatPin") ? undefined : checkPins(board, [pin]);

function checkDacMute(board: Board, record: Buffer): PinRefusal | undefined {
  if (!record[0]) return undefined;
  const [pin, holdMs, releaseMs] = [record.readUInt8(2), record.readUInt16LE(4), record.readUInt16LE(6)];
  if (record.readUInt8(1) > 1 || holdMs < 1 || Math.max(holdMs, releaseMs) > LONGEST_DAC_MUTE_MS)
    return { kind: "bad-value", reason: "the hold must be 1 to 500 ms, and the release 500 ms at most" };
  return pin === NO_PIN ? undefined : checkPins(board, [pin], claims(board), DAC_MUTE.name);
}

function checkChange(
  board: Board,
  { key, index = 0 }: WiringParameter,
  value: number,
): PinRefusal | undefined {
  const { all, one, isSplit, source, hasI2sOutput, spdifPins, spdifEnabled } = wiringIn(board);
  const { chip, bulk } = board;
  const isSlave = one("i2sClockMode") === 1;
  switch (key) {
    case "outputPins": {
      const isPdmOn = index === chip.outputs >> 1 && bulk[PARAMETERS.outputEnabled.offset(chip.outputs - 1)];
      return (
        checkPins(board, [value]) ?? (isPdmOn ? running("the PDM output", "output.pdm.enabled") : undefined)
      );
    }
    case "i2sBckPin":
    case "i2sBckPinSlave": {
      const isSlavePair = key === "i2sBckPinSlave";
      const isRunning = hasI2sOutput && isSlavePair === (isSplit && isSlave);
      return (
        checkPins(board, clockPair(value), []) ??
        (isRunning ? i2sRunning(board) : checkClockPair(board, value, isSlavePair))
      );
    }
    case "i2sClockPinMode":
      if (isSlave && hasI2sOutput) return i2sRunning(board);
      return value ? checkClockPair(board, one("i2sBckPinSlave"), true) : undefined;
    case "mckPin":
      if (!MCK_PINS[chip.name].includes(value))
        return { kind: "bad-pin", reason: `the master clock needs GPIO ${MCK_PINS[chip.name].join(" or ")}` };
      return one("mckEnabled") ? running("the master clock", "mck.enabled") : checkPins(board, [value]);
    case "spdifRxPins":
    case "spdifRxPin4": {
      const isEnabled = (spdifEnabled >> (key === "spdifRxPin4" ? 3 : index)) & 1;
      return checkPins(board, [value], isEnabled ? claims(board) : []);
    }
    case "spdifEnabledExt": {
      const wanted = (value << 1) | 1;
      const playing = source === SPDIF ? 0 : source - SPDIF_2 + 1;
      if (playing > 0 && !((wanted >> playing) & 1)) return inUse(`S/PDIF input ${playing + 1}`);
      const added = spdifPins.filter((_, input) => ((wanted & ~spdifEnabled) >> input) & 1);
      return checkPins(board, added);
    }
    case "i2sRxPins":
      return checkI2sInput(board, value, index);
    case "i2sInputChannels": {
      const pins = all("i2sRxPins");
      if (value / 2 > pins.length)
        return { kind: "unsupported", reason: `an ${chip.name} has ${2 * pins.length} I2S input channels` };
      return range(value / 2)
        .slice(one(key) / 2)
        .map((pair) => checkI2sInput(board, pins[pair] as number, pair))
        .find(Boolean);
    }
    case "adatPin":
      return checkPins(board, [value]);
    case "adatEnabled":
      return value ? checkPins(board, [one("adatPin")]) : undefined;
    case "adatInputPin":
      if (value !== NO_PIN) return checkAdatInput(board, value);
      return one("adatInputEnabled") ? { kind: "pin-taken", reason: "the ADAT input is on" } : undefined;
    case "adatInputEnabled":
      if (value) return checkAdatInput(board, one("adatInputPin"));
      return source === ADAT ? inUse("ADAT") : undefined;
    default:
      return undefined;
  }
}

/** Why the firmware would refuse to store `record`, which is in the bulk block's form, if it would. */
export function wiringRefusal(board: Board, wire: WiringParameter, record: Buffer): PinRefusal | undefined {
  if (wire === DAC_MUTE) return checkDacMute(board, record);
  const value = wire.meanings[record.readUInt8(0)];
  if (value === undefined) return { kind: "bad-value", reason: `${wire.name} has no such value` };
  // The master clock's pin cannot even be set to itself while that clock runs.
  if (record[0] === board.bulk[wire.offset(0)] && wire.key !== "mckPin") return undefined;
  return checkChange(board, wire, Number(value));
}
