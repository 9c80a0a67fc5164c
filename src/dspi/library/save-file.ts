import { statSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { writeFileAtomic } from "../../core/atomic-write.ts";
import { errorCode, unless } from "../../core/errno.ts";
import { Failure, messageOf } from "../../core/failure.ts";
import { needsConsent } from "../device/consent.ts";

/** Writes a file whole or not at all. A pipe or a device is written to, never replaced. */
export async function saveFile(path: string, text: string): Promise<void> {
  try {
    const isSpecial = statSync(path, { throwIfNoEntry: false })?.isFile() === false;
    if (isSpecial) await writeFile(path, text);
    else writeFileAtomic(path, text);
  } catch (error) {
    throw new Failure("invalid", `Cannot write ${path} (${errorCode(error) ?? messageOf(error)}).`, {
      hint: "Check that its folder exists and that you may write there.",
    });
  }
}

export function refuseOverwrite(file: string): void {
  const existing = unless(["ENOENT", "ENOTDIR", "EACCES"], () => statSync(file));
  if (existing?.isFile() && existing.size > 0) throw needsConsent(`This overwrites ${file}.`);
}
