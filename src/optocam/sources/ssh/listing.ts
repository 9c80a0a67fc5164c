// Reads what the script's `list` prints: `ls -ln --full-time` by change time, and again by date.
import { isUtf8 } from "node:buffer";
import type { Listing } from "../source.ts";
import { BY_DATE } from "./script.ts";

const FILE_LINE =
  /^(?:x([0-9a-f]+) )?-\S+ +\d+ +\d+ +\d+ +(\d+) (\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d)\S* \+0000 \.\/(.*)$/s;
/** A file that was removed while the camera listed it. */
const REMOVED_LINE = /No such file or directory$|^x[0-9a-f]+ $|^$/;

export function parseListing(text: string): Pick<Listing, "files" | "problems"> {
  const problems = new Set<string>();
  const [byChange, byDate] = [new Map<string, Entry>(), new Map<string, Entry>()];
  let entries = byChange;
  for (const line of text.split("\n")) {
    const [, hex, size, day, time, plainName = ""] = FILE_LINE.exec(line) ?? [];
    const seconds = size ? Date.parse(`${day}T${time}Z`) / 1000 : Number.NaN;
    const oddName = hex ? Buffer.from(hex, "hex").subarray("./".length) : undefined;
    if (line === BY_DATE) entries = byDate;
    else if (oddName && !isUtf8(oddName)) problems.add(`${oddName}: its name is not UTF-8; rename it`);
    else if (!Number.isNaN(seconds))
      entries.set(oddName?.toString() ?? plainName, { size: Number(size), time: seconds });
    else if (!REMOVED_LINE.test(line)) problems.add(line);
  }
  // A file that changes between the two passes also changes the next digest, so it is looked at again.
  const files = [...byDate].flatMap(([name, { size, time }]) => {
    const ctime = byChange.get(name)?.time;
    return ctime === undefined ? [] : { name, size, mtime: time, ctime };
  });
  return { files, problems: [...problems] };
}

interface Entry {
  size: number;
  time: number;
}
