import { readFileSync } from "node:fs";
import { unless } from "./errno.ts";

export interface ProcessStat {
  name: string;
  /** It has exited, and its parent has not yet collected its status. It holds no files or locks. */
  isZombie: boolean;
  parent: number;
  session: number;
  hasTerminal: boolean;
  /** Clock ticks from boot to the start of the process. With the PID, this is unique within one boot. */
  startTicks: number;
}

/** Reads `/proc/PID/stat`. Undefined if the process is gone or hidden from us, or there is no `/proc`. */
export function readProcessStat(pid: number): ProcessStat | undefined {
  const line = unless(["ENOENT", "ESRCH", "EACCES", "EPERM"], () =>
    readFileSync(`/proc/${pid}/stat`, "utf8"),
  );
  if (!line) return undefined;
  // The name is field 2, in brackets, and may itself hold spaces and brackets. The numbers are from proc(5).
  const nameEnd = line.lastIndexOf(")");
  const afterName = line.slice(nameEnd + 2).split(" ");
  const field = (number: number) => afterName[number - 3];
  return {
    name: line.slice(line.indexOf("(") + 1, nameEnd),
    isZombie: field(3) === "Z" || field(3) === "X",
    parent: Number(field(4)),
    session: Number(field(6)),
    hasTerminal: field(7) !== "0",
    startTicks: Number(field(22)),
  };
}
