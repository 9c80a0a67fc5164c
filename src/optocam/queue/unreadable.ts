// What each folder's latest scan could not read. It is kept in Redis, where `status` sees it from any machine.

import reportUnreadableLua from "./lua/report-unreadable.lua";
import { script } from "./script.ts";

export interface UnreadableReport {
  count: number;
  /** A path, and why it cannot be read. */
  first: string;
}

/** By photo folder. */
export type UnreadableReports = Record<string, UnreadableReport>;

/** Replaces the reports of the folders named. `false` removes one. */
export const reportUnreadable = script<{ reports: Record<string, UnreadableReport | false> }, false>(
  reportUnreadableLua,
);
