// Reproduces the race for `dspi burst --unsafe`: callers share the port with no queue. Each writes at once and
// takes the first reply to arrive. The owner lets them write to the port directly, and fences afterwards.

import { setTimeout as delay, setImmediate as nextTurn } from "node:timers/promises";
import { uptimeMs } from "../../../core/clock.ts";
import { Failure } from "../../../core/failure.ts";
import { TIMEOUT_MS } from "../../link/session.ts";
import { UartLink } from "../../link/uart-link.ts";
import { READS, readCall, WRITES, writeCall } from "../../protocol/commands/operations.ts";
import { encodeRequest } from "../../protocol/frames.ts";
import { FrameParser } from "../../protocol/parser.ts";
import type { Device } from "../device.ts";
import { findLoadable, readDirectory } from "../slots/directory.ts";
import { LONGEST_LOAD_MS } from "../slots/load-slot.ts";

export const MOST_RACERS = 1000;

const QUIET_MS = 150;
const LONGEST_DRAIN_MS = 5000;
/** No caller starts after this, so that other clients get their turn and a dead link is noticed. */
const LONGEST_TURN_MS = 2000;
/** The first piece names the command, so pieces that meet by chance can never form a different one. */
const CUTS = [0, 7, 9, Infinity];

/** Reads `length` bytes of a slot's name or, with no length, loads the slot. */
export interface Racer {
  id: string;
  index: number;
  length?: number | undefined;
}

export interface Race {
  racers: Racer[];
  concurrency: number;
  split: boolean;
}

/** Times are milliseconds from the start of the race. Callers are positions in `racers`. */
export type RaceEvent = { at: number } & (
  | { kind: "write"; caller: number; hex: string }
  /** `answers` is the caller whose request this is the reply to, going by the order of the writes. */
  | { kind: "reply"; hex: string; answers: number | undefined; takenBy: number[] }
  | { kind: "timeout"; caller: number }
);

async function runRace(
  link: UartLink,
  frames: Buffer[],
  { racers, concurrency, split }: Race,
  timeoutMs: number,
) {
  const events: RaceEvent[] = [];
  const listening = new Map<number, () => void>();
  const unanswered: number[] = [];
  const start = uptimeMs();
  const at = () => Math.round((uptimeMs() - start) * 100) / 100;
  let lastHeardAt = 0;
  let started = 0;
  const parser = new FrameParser((kind, bytes) => {
    if (kind !== "reply") return;
    events.push({
      at: at(),
      kind,
      hex: bytes.toString("hex"),
      answers: unanswered.shift(),
      takenBy: [...listening.keys()],
    });
    for (const take of [...listening.values()]) take();
  });
  const hear = (bytes: Buffer) => {
    lastHeardAt = uptimeMs();
    parser.push(bytes);
  };

  await link.withRawStream(hear, async (write) => {
    const call = async (caller: number, frame: Buffer) => {
      const cuts = split ? CUTS : [0, Infinity];
      for (const [piece, from] of cuts.slice(0, -1).entries()) {
        await nextTurn();
        const bytes = frame.subarray(from, cuts[piece + 1]);
        events.push({ at: at(), kind: "write", caller, hex: bytes.toString("hex") });
        write(bytes, racers[caller]?.id ?? "");
      }
      unanswered.push(caller);
      await new Promise<void>((resolve) => {
        const timer = setTimeout(() => {
          events.push({ at: at(), kind: "timeout", caller });
          // After this much silence the device has answered all that it ever will.
          unanswered.length = 0;
          finish();
        }, timeoutMs);
        const finish = () => {
          clearTimeout(timer);
          listening.delete(caller);
          resolve();
        };
        listening.set(caller, finish);
      });
    };
    const worker = async () => {
      while (started < frames.length && (started < concurrency || at() < LONGEST_TURN_MS)) {
        const caller = started++;
        await call(caller, frames[caller] as Buffer);
      }
    };
    await Promise.all(Array.from({ length: concurrency }, worker));
    const giveUpAt = uptimeMs() + LONGEST_DRAIN_MS;
    do await delay(QUIET_MS);
    while (uptimeMs() - lastHeardAt < QUIET_MS && uptimeMs() < giveUpAt);
  });
  return { events, started };
}

/** Only the first `started` racers have run. The rest are for another job. */
export async function race(
  device: Device,
  input: Race,
): Promise<{ events: RaceEvent[]; started: number; active: number }> {
  const { session, dialect } = device;
  if (!(session.link instanceof UartLink)) {
    const hint = "Use the UART's port, or --port sim.";
    throw new Failure("invalid", "USB pairs each reply with its request, so this race cannot happen there.", {
      hint,
    });
  }
  const directory = await readDirectory(device);
  const loaded = new Set(input.racers.flatMap(({ index, length }) => (length === undefined ? index : [])));
  for (const index of loaded) await findLoadable(device, directory, index + 1);
  const frames = input.racers.map(({ index, length }) =>
    encodeRequest(
      length === undefined
        ? writeCall(dialect, WRITES.loadSlot, index)
        : readCall(dialect, READS.slotName, index, length),
    ),
  );
  if (loaded.size > 0) session.changes.markSent();
  const raced = await runRace(session.link, frames, input, session.timeoutMs ?? TIMEOUT_MS);
  // A load that is still fading must not land in the next client's job.
  if (loaded.size > 0) await delay(LONGEST_LOAD_MS);
  return { ...raced, active: (await readDirectory(device)).active + 1 };
}
