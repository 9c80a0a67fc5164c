// The options of `connect`, completed from the environment in the same way as the commands' flags.
import { parseDuration } from "../../core/duration.ts";
import { Failure } from "../../core/failure.ts";
import { settingsOf } from "../../core/settings.ts";
import type { ClientSettings } from "../owner/client/client.ts";
import { BAUD, inRange, LINGER_MS, WAIT_MS } from "../owner/limits.ts";

/** What is left out comes from its variable, such as `DSPI_PORT`, else from `~/.config/dspi/env`. */
export interface ConnectOptions {
  /** A serial path, `tcp://host:port`, `usb[:serial]` or `sim`. By default, the one DSPi on USB. */
  port?: string | undefined;
  /** The UART's speed. 115200 by default. */
  baud?: number | undefined;
  /** The folder where preset files are found by name. */
  presets?: string | undefined;
  /** Milliseconds to wait for each reply, beyond the wire time. */
  timeout?: number | undefined;
  /** Milliseconds that a call may wait in the queue. 30 s by default. */
  wait?: number | undefined;
  /** Milliseconds that the port stays open after the last call. 30 s by default. */
  linger?: number | undefined;
}

function durationVariable(env: NodeJS.ProcessEnv, name: string, bareUnit: "ms" | "s"): number | undefined {
  const text = env[name];
  if (text === undefined) return undefined;
  const value = parseDuration(text, bareUnit);
  if (value !== undefined) return value;
  throw new Failure("invalid", `${name} is "${text}".`, { hint: "Give a duration such as 500ms or 30s." });
}

export function resolveSettings(options: ConnectOptions): ClientSettings & Pick<ConnectOptions, "presets"> {
  if (typeof options !== "object" || options === null)
    throw new Failure("invalid", "connect takes an object.", { hint: 'Such as: connect({ port: "sim" })' });
  const env = settingsOf("dspi");
  // The link layer reads this one from the environment, and every client of a port must agree on it.
  if (env.DSPI_LOCK_DIR) process.env.DSPI_LOCK_DIR = env.DSPI_LOCK_DIR;
  const {
    port = env.DSPI_PORT,
    presets = env.DSPI_PRESETS,
    baud = Number(env.DSPI_BAUD ?? BAUD.default),
    timeout = durationVariable(env, "DSPI_TIMEOUT", "ms"),
    wait = durationVariable(env, "DSPI_WAIT", "s") ?? WAIT_MS.default,
    linger = durationVariable(env, "DSPI_LINGER", "s") ?? LINGER_MS.default,
  } = options;
  return {
    port,
    presets,
    baud: inRange("baud", baud, BAUD),
    timeout: timeout === undefined ? undefined : inRange("timeout", timeout, WAIT_MS),
    wait: inRange("wait", wait, WAIT_MS),
    linger: inRange("linger", linger, LINGER_MS),
  };
}
