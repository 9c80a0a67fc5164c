// Sets what we wrote beside what a capture shows arriving at the device.
import { clamp } from "../../../core/clamp.ts";
import { type Input, readTraffic } from "../read/input.ts";
import type { TraceEvent } from "../read/past-requests.ts";
import { Analyser, type Observation } from "./analyser.ts";

export interface Comparison {
  /** The `written` event. */
  event: TraceEvent;
  written: Buffer;
  arrived: Buffer;
  /** The offset of the first byte that differs or is missing. */
  differsAt: number | undefined;
}

/** The log has whole milliseconds, and two processes' clocks differ a little. */
const EARLY_MS = 3;
/** A tap's adapter holds bytes back for a while. */
const LATE_MS = 100;
/** A start this far from the right time counts as much against it as one frame that differs. */
const MS_PER_DIFFERENCE = 5;
/** Of a capture without times, this much is searched. */
const MOST_PIECES = 100_000;
/** How many extra bytes are put down to a damaged frame while looking for the next one. */
const MOST_INSERTED = 64;

function firstDifference(written: Buffer, arrived: Buffer): number | undefined {
  if (written.equals(arrived)) return undefined;
  const at = written.findIndex((byte, index) => byte !== arrived[index]);
  return at < 0 ? written.length : at;
}

interface Write {
  event: TraceEvent;
  bytes: Buffer;
  /** If no reply came, its bytes arrived before this time or never. */
  givenUpAt: number | undefined;
}

/** Walks through `pieces` from `start`, and gives each write its share of them. */
function align(writes: Write[], pieces: Observation[], start: number): Comparison[] {
  let next = start;
  return writes.map(({ event, bytes, givenUpAt = Infinity }, index) => {
    const following = writes[index + 1]?.bytes;
    const taken: Buffer[] = [];
    let length = 0;
    for (let piece = pieces[next]; piece && (piece.time ?? 0) < givenUpAt; piece = pieces[++next]) {
      const isWhole = piece.kind === "request";
      // A whole frame that is not this one belongs to a later write. Damage belongs here.
      if (isWhole && !piece.bytes.equals(bytes) && (length > 0 || following?.equals(piece.bytes))) break;
      if (
        length >= bytes.length &&
        (isWhole || taken[0]?.equals(bytes) || length > bytes.length + MOST_INSERTED)
      )
        break;
      taken.push(piece.bytes);
      length += piece.bytes.length;
    }
    const arrived = Buffer.concat(taken);
    return { event, written: bytes, arrived, differsAt: firstDifference(bytes, arrived) };
  });
}

async function piecesSent(input: Input, from: number, to: number): Promise<Observation[]> {
  const pieces: Observation[] = [];
  const observe = (seen: Observation) => {
    const { direction, bytes, time = from } = seen;
    if (direction === "tx" && bytes.length > 0 && time >= from && time <= to && pieces.length < MOST_PIECES)
      pieces.push({ ...seen, bytes: Buffer.from(bytes), request: undefined });
  };
  await readTraffic(input, new Analyser({ observe, gap: () => {} }));
  return pieces;
}

/**
 * Requests repeat, so the bytes alone cannot say where in a capture a job lies. The best start is the one
 * that is nearest in time and leaves the fewest frames different.
 */
export async function compareWithCapture(events: TraceEvent[], input: Input): Promise<Comparison[]> {
  const first = events.findIndex(({ event }) => event === "written");
  if (first < 0) return [];
  const writes = events.flatMap((event, index): Write[] => {
    if (event.event !== "written") return [];
    const ending = events
      .slice(index + 1)
      .find((later) => ["written", "response", "timeout"].includes(later.event));
    const givenUpAt = ending?.event === "timeout" ? ending.time : undefined;
    return [{ event, bytes: Buffer.from(event.fields.bytes ?? "", "hex"), givenUpAt }];
  });
  const timeAt = (index: number) => (events[clamp(index, 0, events.length - 1)] as TraceEvent).time;
  const [earliest, latest] = [timeAt(first - 1), timeAt(first + 1) + 1];
  const pieces = await piecesSent(input, earliest - EARLY_MS, timeAt(events.length) + LATE_MS);
  let best = { cost: Infinity, comparisons: align(writes, pieces, 0) };
  for (const [start, { time = earliest }] of pieces.entries()) {
    const lateness = Math.max(0, earliest - time, time - latest) / MS_PER_DIFFERENCE;
    if (lateness >= best.cost) continue;
    const comparisons = align(writes, pieces, start);
    const cost = lateness + comparisons.filter(({ differsAt }) => differsAt !== undefined).length;
    if (cost < best.cost) best = { cost, comparisons };
  }
  return best.comparisons;
}
