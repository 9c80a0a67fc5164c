// Parsers for option values.
import { InvalidArgumentError } from "commander";
import { LONGEST_TIMER_MS } from "../core/clock.ts";
import { parseDuration } from "../core/duration.ts";

/** A duration in milliseconds. A bare number is taken in `bareUnit`. */
export const duration =
  (bareUnit: "ms" | "s" | "d" = "s") =>
  (text: string): number => {
    const value = parseDuration(text, bareUnit);
    if (value !== undefined) return value;
    throw new InvalidArgumentError("Give a duration such as 500ms, 30s, 5m, 1h or 7d.");
  };

/** A duration that a timer will wait for. */
export const timerDuration =
  (bareUnit: "ms" | "s" = "s") =>
  (text: string): number => {
    const value = duration(bareUnit)(text);
    if (value <= LONGEST_TIMER_MS) return value;
    throw new InvalidArgumentError("The longest wait is 24 days.");
  };

export const wholeNumber =
  (min: number, max: number) =>
  (text: string): number => {
    if (/^\d+$/.test(text.trim()) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${min} to ${max}.`);
  };

export interface ListenAddress {
  host: string;
  port: number;
}

/** `HOST:PORT`, `[::1]:PORT`, or a port alone for loopback. */
export function listenAddress(text: string): ListenAddress {
  const [, bracketed, plain, port] = /^(?:(?:\[(.+)\]|([^:]*)):)?(\d{1,5})$/.exec(text) ?? [];
  if (port && Number(port) <= 65535) return { host: bracketed || plain || "localhost", port: Number(port) };
  throw new InvalidArgumentError("Give HOST:PORT, such as localhost:3000.");
}
