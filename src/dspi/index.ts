/**
 * Control a DSPi from a Node program.
 *
 * ```js
 * import { connect } from "dspi-optocam/dspi";
 *
 * const dspi = await connect({ port: "/dev/ttyUSB0" });
 * await dspi.apply("vocal");
 * await dspi.set({ volume: -12, mute: false });
 * console.log((await dspi.get("volume")).value);
 * await dspi.close();
 * ```
 *
 * Calls may overlap freely, also with `dspi` commands and other programs: one background process owns the
 * port and runs them in turn. Each call gives the object that its command prints under `--json`, or throws
 * a `Failure`. docs/dspi-library.md has the details.
 */
export { Failure, type FailureReason, type Outcome } from "../core/failure.ts";
export { type CallOptions, connect, type Dspi, type Operations } from "./library/connect.ts";
export type { ApplyOptions } from "./library/operations/apply.ts";
export type { SettingValues } from "./library/operations/set.ts";
export type { ConnectOptions } from "./library/settings.ts";
