// The requests of a capture, each with the reply that it got.
import { Failure } from "../../../core/failure.ts";
import { asksForResend } from "../../protocol/commands/status.ts";
import { Analyser, type Observation } from "../analyse/analyser.ts";
import type { Sent } from "../analyse/pairing.ts";
import type { Recording } from "../read/recordings.ts";

/** The whole capture is checked before its first request is sent, so it is held in memory. */
export const MOST_REQUESTS = 100_000;
export const MOST_BYTES = 32 << 20;

export interface Step {
  request: Buffer;
  /** Undefined where the capture has no whole reply. */
  reply: Buffer | undefined;
  time: number | undefined;
  /** Traffic went unrecorded just before this request, or the device was restarted. */
  followsGap: boolean;
}

export async function readScript({ name, read }: Recording): Promise<Step[]> {
  const steps = new Map<Sent, Step>();
  let bytes = 0;
  let followsGap = false;
  const observe = (seen: Observation) => {
    // The copies free the chunks of the input, which may be mostly noise.
    if (seen.kind === "request" && seen.direction === "tx") {
      seen.bytes = Buffer.from(seen.bytes);
      steps.set(seen, { request: seen.bytes, reply: undefined, time: seen.time, followsGap });
      followsGap = false;
    } else if (seen.kind === "reply" && seen.request) {
      const step = steps.get(seen.request);
      // The device did not run this one. If the sender tried again, that is in the capture too.
      if (asksForResend(seen.bytes.readUInt8(2))) steps.delete(seen.request);
      else if (step) step.reply = Buffer.from(seen.bytes);
    } else return;
    bytes += seen.bytes.length;
    if (steps.size > MOST_REQUESTS || bytes > MOST_BYTES) {
      throw new Failure("invalid", `${name} has over ${MOST_REQUESTS} requests, or over 32 MiB of frames.`, {
        hint: "Replay a part of it, such as: head -n 100000 FILE | dspi replay -",
      });
    }
  };
  const gap = () => {
    followsGap = true;
  };
  await read(new Analyser({ observe, gap }), {});
  if (steps.size > 0) return [...steps.values()];
  throw new Failure("invalid", `There are no requests in ${name}.`, {
    hint: "Record some with 'dspi sniff --save FILE'. 'dspi decode FILE' shows what a file holds.",
  });
}
