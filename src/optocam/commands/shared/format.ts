// How amounts read in reports.
import prettyBytes from "pretty-bytes";
import prettyMs from "pretty-ms";

export const size = (bytes: number) => prettyBytes(bytes);

export const span = (ms: number) =>
  prettyMs(Math.max(0, Math.round(ms)), { unitCount: 2, secondsDecimalDigits: ms < 10_000 ? 1 : 0 });

export const isoTime = (ms: number | undefined) => (ms === undefined ? null : new Date(ms).toISOString());
