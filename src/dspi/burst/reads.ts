// A burst that only reads. Each request asks for a different number of bytes of a slot's name.

import type { RunJob } from "../owner/jobs.ts";
import { NAME_SIZE, range, SLOT_COUNT } from "../protocol/chips.ts";

export const readAt = (turn: number) => ({
  index: turn % SLOT_COUNT,
  length: NAME_SIZE - (turn % NAME_SIZE),
});

export function describeRead(turn: number): string {
  const { index, length } = readAt(turn);
  return `name of slot ${index + 1}, ${length} B`;
}

/** Reads all names first. Gives the right answer, in hex, for each turn. */
export async function readExpectedHex(run: RunJob): Promise<(turn: number) => string | undefined> {
  const names = await Promise.all(
    range(SLOT_COUNT).map((index) => run("readNameBytes", { index, length: NAME_SIZE })),
  );
  return (turn) => {
    const { index, length } = readAt(turn);
    return names[index]?.hex.slice(0, 2 * length);
  };
}
