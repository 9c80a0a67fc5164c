// What every source of traffic gives, live or recorded.
export type TrafficDirection = "tx" | "rx";

/**
 * One stream of bytes. `tx` goes to the device and `rx` comes from it. Two adapters (`a`, `b`) and the
 * two sides in socat or a logic analyser (`>`, `<`) do not say which is which, and
 * `both` is one stream that may hold both ways.
 */
export type TrafficChannel = TrafficDirection | "a" | "b" | ">" | "<" | "both";

/** Set on a gap that is a fault: the link to the device dropped. */
export type GapFinding = "disconnected";

/** Times are milliseconds since 1970. A logic analyser's count from its trigger, and can be negative. */
export interface TrafficSink {
  /** The sink may keep `bytes`. */
  bytes(channel: TrafficChannel, bytes: Buffer, time?: number, id?: string): void;
  /** Traffic went unseen here: `missed` reads and writes, or an unknown amount if that is 0. */
  gap(missed: number, time?: number, finding?: GapFinding): void;
  /** Nothing more follows from this recording. */
  end(time?: number): void;
}

/** A time further than this from 1970 is damage, and `Date` might not print it. */
export const LONGEST_TIME_MS = 2 ** 47;

let clockOffset = performance.timeOrigin;

/** The wall clock, to a fraction of a millisecond. It follows steps, as when a Pi first learns the time. */
export function preciseNow(): number {
  const drift = Date.now() - (clockOffset + performance.now());
  if (Math.abs(drift) > 2) clockOffset += drift;
  return clockOffset + performance.now();
}

/** ISO 8601 in UTC, with microseconds. */
export function preciseIso(time: number): string {
  const microseconds = Math.round(time * 1000);
  const milliseconds = Math.floor(microseconds / 1000);
  const iso = new Date(milliseconds).toISOString();
  return `${iso.slice(0, -1)}${String(microseconds - milliseconds * 1000).padStart(3, "0")}Z`;
}
