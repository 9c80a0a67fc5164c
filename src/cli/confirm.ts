import { createInterface } from "node:readline/promises";
import { Failure } from "../core/failure.ts";
import { printable } from "../core/text.ts";

/** Asks before something that cannot be taken back. Without a terminal, only `--yes` agrees. */
export async function confirm(consequence: string, { yes }: { yes?: boolean }): Promise<void> {
  if (yes) return;
  if (!process.stdin.isTTY) throw new Failure("invalid", consequence, { hint: "Add --yes to go ahead." });
  const prompt = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new Promise<string>((resolve) => prompt.once("close", () => resolve("")));
  const asked = prompt.question(`${printable(consequence)} Go ahead? [y/N] `).catch(() => "");
  const answer = await Promise.race([asked, closed]);
  prompt.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new Failure("cancelled", "Nothing was changed.");
}
