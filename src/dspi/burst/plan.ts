import { basename, extname } from "node:path";
import { Failure } from "../../core/failure.ts";
import { normalisedName } from "../protocol/chips.ts";
import { type BurstTotals, clock, type RequestResult } from "./totals.ts";

export interface BurstPlan {
  /** Requests are called `<id>-1`, `<id>-2` and so on. */
  id: string;
  count: number;
  concurrency: number;
  rounds: number;
  /** Stops new requests. */
  signal: AbortSignal;
}

export interface BurstTarget {
  asks(turn: number): string;
  /** Gives true if the answer was the one to this request. */
  send(turn: number, id: string): Promise<boolean>;
}

export const idOf = ({ id }: BurstPlan, turn: number) => `${id}-${turn + 1}`;

/** The item whose turn it is. */
export const inTurn = <Item>(items: readonly Item[], turn: number) => items[turn % items.length] as Item;

/** Whether `apply`'s answer names the preset that was typed. */
export function namesPreset({ preset, slot }: { preset?: unknown; slot?: unknown }, typed: string): boolean {
  const stem = (name: string) => basename(name, extname(name));
  const asked = normalisedName(typed.replace(/^(slot|file):/i, ""));
  const named = normalisedName(String(preset));
  return named === asked || (slot === undefined ? stem(named) === stem(asked) : slot === Number(asked));
}

/** Each round starts its requests together, up to the concurrency, and ends when all have ended. */
export async function runBurst(plan: BurstPlan, target: BurstTarget, totals: BurstTotals): Promise<void> {
  const { count, concurrency, rounds, signal } = plan;
  let next = 0;
  const worker = async (until: number) => {
    while (next < until && !signal.aborted) {
      const turn = next++;
      const id = idOf(plan, turn);
      const result: RequestResult = {
        id,
        asked: target.asks(turn),
        start: clock(),
        end: 0,
        outcome: "ok",
        mismatched: false,
        message: undefined,
      };
      try {
        result.mismatched = !(await target.send(turn, id));
      } catch (error) {
        ({ outcome: result.outcome, message: result.message } = Failure.from(error));
      }
      result.end = clock();
      totals.add(result);
    }
  };
  const start = performance.now();
  for (let round = 1; round <= rounds && !signal.aborted; round++) {
    await Promise.all(Array.from({ length: concurrency }, () => worker(round * count)));
  }
  totals.busyMs += performance.now() - start;
}
