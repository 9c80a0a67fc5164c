// `--unsafe`: the owner sends each round with no queue, and this works out which callers got a wrong answer or none.
import type { RaceEvent, Racer } from "../device/diagnostics/race.ts";
import type { RunJob } from "../owner/jobs.ts";
import { range } from "../protocol/chips.ts";
import { Status, statusName } from "../protocol/commands/status.ts";
import { decodeReply } from "../protocol/frames.ts";
import { type BurstPlan, idOf, inTurn } from "./plan.ts";
import { describeRead, readAt } from "./reads.ts";
import { type BurstTotals, clock, type RequestResult } from "./totals.ts";

export interface RaceOptions {
  split: boolean;
  /** The slots to load in turn. With none, it reads. */
  slots: { slot: number; name: string }[];
  expectedHex(turn: number): string | undefined;
}

/** A round in which something went wrong. */
export interface Collision {
  results: RequestResult[];
  events: RaceEvent[];
  /** After loads: the slot that the device ended on, and the one that the last caller asked for. */
  ended?: { active: number; wanted: number } | undefined;
}

function fillResults(
  events: RaceEvent[],
  results: RequestResult[],
  startedAt: number,
  isRight: (caller: number, hex: string, answers?: number) => boolean,
): void {
  for (const event of events) {
    const time = startedAt + event.at;
    for (const caller of event.kind === "reply" ? event.takenBy : [event.caller]) {
      const result = results[caller] as RequestResult;
      result.start ||= time;
      result.end = time;
      if (event.kind === "timeout") Object.assign(result, { outcome: "timeout", message: "No reply came." });
      if (event.kind !== "reply") continue;
      const { status, payload } = decodeReply(Buffer.from(event.hex, "hex"));
      if (status !== Status.OK)
        Object.assign(result, { outcome: "failed", message: `The reply was ${statusName(status)}.` });
      else result.mismatched = !isRight(caller, payload.toString("hex"), event.answers);
    }
  }
}

/** Gives the first round that went wrong, if one did. */
export async function runUnqueued(
  run: RunJob,
  plan: BurstPlan,
  { split, slots, expectedHex }: RaceOptions,
  totals: BurstTotals,
) {
  const { count, concurrency, rounds, signal } = plan;
  const loads = slots.length > 0;
  let collision: Collision | undefined;
  for (let next = 0; next < rounds * count && !signal.aborted; ) {
    const first = next;
    const racers = range(count - (first % count), first).map(
      (turn): Racer => ({
        id: idOf(plan, turn),
        ...(loads ? { index: inTurn(slots, turn).slot - 1 } : readAt(turn)),
      }),
    );
    const startedAt = clock();
    const { events, started, active } = await run("race", { racers, concurrency, split });
    next += started;
    const results = range(started, first).map((turn): RequestResult => {
      const asked = loads ? inTurn(slots, turn).name : describeRead(turn);
      return { id: idOf(plan, turn), asked, start: 0, end: 0, outcome: "ok", mismatched: false };
    });
    // Every load gets the same OK, so only the order of the replies can tell whose it is.
    fillResults(events, results, startedAt, (caller, hex, answers) =>
      loads ? answers === caller : hex === expectedHex(first + caller),
    );
    for (const result of results) totals.add(result);
    totals.busyMs += Math.max(...results.map(({ end }) => end)) - startedAt;
    if (results.some(({ outcome, mismatched }) => mismatched || outcome !== "ok")) {
      collision ??= {
        results,
        events,
        ended: loads ? { active, wanted: inTurn(slots, next - 1).slot } : undefined,
      };
    }
  }
  return collision;
}
