import type { Chip } from "../chips.ts";

export interface UartConfig {
  enabled: boolean;
  /** The device's own transmit and receive pins, as GPIO numbers. */
  tx: number;
  rx: number;
  notify: boolean;
  baud: number;
}

export const MIN_BAUD = 9600;
export const MAX_BAUD = 1_000_000;
export const isUsableBaud = (baud: number) => baud >= MIN_BAUD && baud <= MAX_BAUD;

/** The first byte of the port status. */
export const UartResult = { GOOD: 0, BAD_PIN: 1, PIN_TAKEN: 2, BAD_FIELD: 5 } as const;

export const decodeUartConfig = (bytes: Buffer): UartConfig => ({
  enabled: bytes[0] === 1,
  tx: bytes.readUInt8(1),
  rx: bytes.readUInt8(2),
  notify: bytes[3] === 1,
  baud: bytes.readUInt32LE(4),
});

export function encodeUartConfig({ enabled, tx, rx, notify, baud }: UartConfig): Buffer {
  const bytes = Buffer.of(Number(enabled), tx, rx, Number(notify), 0, 0, 0, 0);
  bytes.writeUInt32LE(baud, 4);
  return bytes;
}

/** The transmit pins of each of the chip's two UARTs. Each receive pin is one higher. */
const TX_PINS = [
  [0, 12, 16, 28],
  [4, 8, 20],
];

/** Audio has GPIO 1 and 5 on a new device, and 8 and 9 too on an RP2350. An RP2040 has no GPIO 29. */
const FREE_TX_PINS = { RP2040: "8, 12, 16 or 20", RP2350: "12, 16, 20 or 28" };

export const freePinsHint = ({ name }: Chip) =>
  `On a new ${name}, --tx can be ${FREE_TX_PINS[name]}, with RX on the next pin.`;

/** Why the chip cannot use these pins, if it cannot. */
export function pinProblem({ tx, rx }: UartConfig, chip: Chip): string | undefined {
  const txPins = TX_PINS.find((pins) => pins.includes(tx));
  if (!txPins) return `GPIO ${tx} cannot transmit.`;
  if (rx === 29 && chip.name === "RP2040") return "An RP2040 has no GPIO 29 to receive on.";
  return txPins.includes(rx - 1) ? undefined : `With TX on GPIO ${tx}, GPIO ${rx} cannot receive.`;
}
