import { expect, it } from "vitest";
import type { ValidEntry } from "../../../src/optocam/worker/jobs/job.ts";
import { type Attempt, addCutOff, keepsBeingCutOff } from "../../../src/optocam/worker/transfer/cut-offs.ts";

/** Whether the file backs off after each of these cut-offs. */
function backsOff(...attempts: Partial<Attempt>[]): boolean[] {
  const entry = { photo: { size: 20e6 } } as ValidEntry;
  return attempts.map((attempt) => {
    entry.cutOffs = addCutOff(entry, { beganAt: 0, isLateInSpell: false, sentBytes: 1e6, ...attempt });
    return keepsBeingCutOff(entry);
  });
}

it("backs off a file that twice had a whole spell", () => {
  expect(backsOff({}, {})).toEqual([false, true]);
});

it("excuses a file that started late in a spell, but not for ever", () => {
  const late = { isLateInSpell: true };
  expect(backsOff(late, late, late, late, late)).toEqual([false, false, false, false, true]);
});

it("lets a file go on for as long as the store keeps more of it", () => {
  const attempts = [0, 5e6, 10e6, 10e6].map((resumedAt) => ({ resumedAt }));
  expect(backsOff(...attempts)).toEqual([false, false, false, true]);
});
