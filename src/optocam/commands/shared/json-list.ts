import type { Output } from "../../../cli/output.ts";
import { Failure, OUTCOMES } from "../../../core/failure.ts";
import { jsonLine } from "../../../core/text.ts";

/**
 * Prints a command's result as one JSON object, with a list under `key` that may be too long to hold in memory.
 * `end` gives the other keys, or the failure, once the list has been gone through.
 */
export async function printJsonList(
  io: Output,
  key: string,
  pages: AsyncIterable<unknown[]> | Iterable<unknown[]>,
  end: (count: number) => object,
): Promise<void> {
  const start = `{"${key}":[`;
  let count = 0;
  const close = (rest: object) => {
    if (rest instanceof Failure) process.exitCode = OUTCOMES[rest.outcome].exit;
    const fields = rest instanceof Failure ? rest : { outcome: "ok", ...rest };
    io.line(`${count === 0 ? start : ""}],${jsonLine(fields).slice(1)}`);
  };
  try {
    for await (const page of pages) {
      if (page.length > 0) io.stdout.write((count === 0 ? start : ",") + jsonLine(page).slice(1, -1));
      count += page.length;
      await io.stdout.drained();
    }
  } catch (error) {
    if (count === 0) throw error;
    // The object has been begun, so the failure has to end it.
    return close(Failure.from(error));
  }
  close(end(count));
}
