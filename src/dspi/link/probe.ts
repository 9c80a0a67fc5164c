import { Failure } from "../../core/failure.ts";
import { READS, readCall } from "../protocol/commands/operations.ts";
import { asksForResend, Status } from "../protocol/commands/status.ts";
import type { Dialect, Reply } from "../protocol/frames.ts";
import { type Link, NoReply } from "./link.ts";

/** The only paged frame that is harmless to flat firmware, which ignores pages. */
const PROBE = readCall("paged", READS.protocol);
const MAGIC = "DSPi";
const SUPPORTED_MAJOR = 1;

// A late reply could hold a slot name that begins "DSPi". A version is a control character, which no name has.
const isVersion = (byte: number) => byte > 0 && byte < 0x20;

const isPaged = ({ payload }: Reply) =>
  payload.length === PROBE.length &&
  payload.toString("latin1", 0, 4) === MAGIC &&
  isVersion(payload.readUInt8(4));

const accepts = (reply: Reply) =>
  reply.type === "get" && (isPaged(reply) || reply.status === Status.ERROR || asksForResend(reply.status));

/** Asks once which dialect the device speaks. */
export async function probe(link: Link, timeoutMs: number): Promise<Dialect> {
  const reply = await link.exchange(PROBE, { timeoutMs, accepts, isUnmistakable: link.isInDoubt });
  if (reply.status === Status.ERROR) return "flat";
  if (reply.status !== Status.OK) throw new NoReply(link);
  const major = reply.payload.readUInt8(4);
  if (major === SUPPORTED_MAJOR) return "paged";
  throw new Failure(
    "failed",
    `The device speaks protocol ${major}, and this program knows ${SUPPORTED_MAJOR}.`,
    {
      hint: "Install a newer dspi-optocam.",
    },
  );
}
