// When `status` and `top` call something a fault.
import type { ToolCommand } from "../../../cli/command.ts";
import { duration } from "../../../cli/values.ts";
import type { RedisOptions } from "../shared/options.ts";

export interface LimitOptions {
  warnAfter: number;
  silentAfter: number;
}

export const withLimits = (command: ToolCommand) =>
  command
    .setting("--warn-after <duration>", "how long work may wait", {
      env: "OPTOCAM_WARN_AFTER",
      parse: duration(),
      fallback: "1h",
    })
    .setting("--silent-after <duration>", "how long a camera may go without reaching Redis", {
      env: "OPTOCAM_SILENT_AFTER",
      parse: duration("d"),
      fallback: "7d",
    });

export const statusSettings = ({ redis, warnAfter, silentAfter }: LimitOptions & RedisOptions) => ({
  isPrivate: !redis,
  warnAfterMs: warnAfter,
  silentAfterMs: silentAfter,
});
