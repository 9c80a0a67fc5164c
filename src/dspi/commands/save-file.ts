import { statSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import writeFileAtomic from "write-file-atomic";
import { errorCode, Failure, messageOf } from "../../cli/outcome.ts";

/** Writes a file whole or not at all. A pipe or a device is written to, never replaced. */
export async function saveFile(path: string, text: string): Promise<void> {
  try {
    const isSpecial = statSync(path, { throwIfNoEntry: false })?.isFile() === false;
    await (isSpecial ? writeFile(path, text) : writeFileAtomic(path, text));
  } catch (error) {
    throw new Failure("invalid", `Cannot write ${path} (${errorCode(error) ?? messageOf(error)}).`, {
      hint: "Check that its folder exists and that you may write there.",
    });
  }
}
