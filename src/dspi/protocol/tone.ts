// The firmware's test signal generator. It replaces an output's audio after the routes and before the output's filters.
import type { Operation } from "./commands/operations.ts";

export const TONE_COMMANDS = {
  setConfig: { flat: 0xa4, paged: 0x0940 },
  config: { flat: 0xa5, paged: 0x0940, size: 36 },
  status: { flat: 0xa7, paged: 0x0941, size: 16 },
  start: { flat: 0xa6, paged: 0x0948 },
  stop: { flat: 0xa6, paged: 0x0949 },
  stopNow: { flat: 0xa6, paged: 0x094a },
} satisfies Record<string, Operation>;

/** Flat firmware has one command for all three, and takes the action in wValue. */
export const FLAT_TONE_ACTIONS = { stop: 0, start: 1, stopNow: 2 };
export type ToneAction = keyof typeof FLAT_TONE_ACTIONS;

/** The signals that we offer, with their wire numbers. */
export const SIGNAL_TYPES = { pink: 3, white: 2, sine: 0, sweep: 4, polarity: 9 };
export type Signal = keyof typeof SIGNAL_TYPES;

export const TONE_STATES = { idle: 0, running: 2 };
export const STOP_REASONS = ["none", "host", "completed", "preset", "reconfigured"] as const;
const POLARITY_PERIOD_MS = 500;
const POLARITY_PULSE_MS = 5;

export interface ToneConfig {
  signal: Signal;
  /** Counted from 1. */
  outputs: number[];
  inverted: number[];
  levelDb: number;
  /** Above 0: the firmware takes 0 as "for ever". */
  durationMs: number;
  frequency: number;
}

const maskOf = (outputs: number[]) => outputs.reduce((mask, output) => mask | (1 << (output - 1)), 0);

/** The flags byte stays 0, since one of its bits bypasses the crossovers. Each kind of signal gets an end. */
export function encodeToneConfig({
  signal,
  outputs,
  inverted,
  levelDb,
  durationMs,
  frequency,
}: ToneConfig): Buffer {
  const repeats = signal === "polarity" ? Math.ceil(durationMs / POLARITY_PERIOD_MS) : 1;
  const parameters = {
    pink: [],
    white: [],
    sine: [frequency],
    sweep: [20, 20_000],
    polarity: [POLARITY_PULSE_MS, POLARITY_PERIOD_MS],
  }[signal];
  const config = Buffer.alloc(TONE_COMMANDS.config.size);
  config.set([1, SIGNAL_TYPES[signal]]);
  config.writeUInt16LE(maskOf(outputs), 2);
  config.writeUInt16LE(maskOf(inverted) & maskOf(outputs), 4);
  config.writeFloatLE(levelDb, 8);
  config.writeUInt32LE(Math.ceil(durationMs), 12);
  config.writeUInt16LE(repeats, 16);
  for (const [index, value] of parameters.entries()) config.writeFloatLE(value, 20 + 4 * index);
  return config;
}

export const decodeToneStatus = (reply: Buffer) => ({
  isPlaying: reply.readUInt8(1) !== TONE_STATES.idle,
  stopReason: STOP_REASONS[reply.readUInt8(10)] ?? "none",
});
