// Reads whose only purpose is to test the link.
import { uptimeMs } from "../../../core/clock.ts";
import { isLostReply } from "../../link/session.ts";
import { READS, readCall } from "../../protocol/commands/operations.ts";
import { FRAMING_BYTES } from "../../protocol/frames.ts";
import type { Device } from "../device.ts";

const ROUND_TRIPS = 100;
const TIME_LIMIT_MS = 5000;

/** The first `length` bytes of a slot's name. Different lengths give answers that can be told apart. */
export async function readNameBytes(device: Device, { index, length }: { index: number; length: number }) {
  return { hex: (await device.read(READS.slotName, index, length)).toString("hex") };
}

/** Times single exchanges, with no retries, so that every lost one is counted. */
export async function measureLine(device: Device) {
  const { session } = device;
  const call = readCall(device.dialect, READS.slotName);
  const roundTripsMs: number[] = [];
  let sent = 0;
  for (const end = uptimeMs() + TIME_LIMIT_MS; sent < ROUND_TRIPS && uptimeMs() < end; sent++) {
    if (session.link.isInDoubt) await session.settle();
    const start = uptimeMs();
    const reply = await session
      .send(call)
      .catch((error) => (isLostReply(error) ? undefined : Promise.reject(error)));
    if (reply) roundTripsMs.push(uptimeMs() - start);
  }

  return { sent, roundTripsMs, wireMs: (FRAMING_BYTES + call.length) * session.link.byteMs };
}
