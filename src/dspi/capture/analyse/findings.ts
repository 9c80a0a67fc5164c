/** Each thing that can be wrong with traffic, the most telling first. */
export const FINDINGS = {
  disconnected: "the link to the device dropped",
  overlap: "two requests in flight",
  interleaved: "another frame began inside this one",
  echo: "a request came back from the device's side",
  bad_crc: "bad CRC",
  cut: "the frame was cut short",
  noise: "bytes that are no frame",
  damaged_request: "the device received a damaged request",
  no_reply: "request without a reply",
  late_reply: "the reply came after its time was up",
  stray_reply: "reply without a request",
  refused: "the device refused the request",
} as const;

export type TrafficFinding = keyof typeof FINDINGS;
export type FindingCounts = Partial<Record<TrafficFinding, number>>;

const CAUSES = {
  race: "A race: requests were sent before earlier ones were answered, and a reply does not say whose it is. Send one at a time, as 'dspi serve' does.",
  echo: "The line echoes. Look for a short between TX and RX, or a login console on this UART.",
  baud: "Hardly any of this is DSPi frames. Check that both ends use the same baud rate ('dspi doctor --scan').",
  silence:
    "The device never answered. Its UART ships switched off; after that, suspect the wiring or the baud rate ('dspi doctor').",
  wiring:
    "Bytes were damaged with no sign of a race. Check the ground and the length of the cable, or try a lower baud rate.",
  link: "The link dropped. Look for a loose plug or a weak power supply, and behind a bridge at the network.",
  lost_replies:
    "Replies were lost or late. Suspect the wiring, or another controller that keeps the device busy.",
  unasked:
    "Replies came that nobody here asked for. Another program may be writing to the port, unless the recording began in the middle of an exchange.",
  firmware:
    "The link is sound and the device refused requests. The status says why; flat and paged firmware share no commands.",
};

export type Cause = keyof typeof CAUSES;

export interface Evidence {
  findings: FindingCounts;
  replies: number;
  bytes: number;
  /** Bytes outside any good frame. */
  damagedBytes: number;
}

function causeOf({ findings, replies, bytes, damagedBytes }: Evidence): Cause | undefined {
  if (findings.echo) return "echo";
  // Requests also pile up in front of a device that hears nothing.
  if (findings.overlap && replies > 0) return "race";
  if (findings.interleaved) return "race";
  // Pulling a plug also cuts frames short and loses replies.
  if (findings.disconnected) return "link";
  if (findings.noise && (damagedBytes > 0.9 * bytes || (findings.no_reply && replies === 0))) return "baud";
  if (findings.bad_crc || findings.cut || findings.noise || findings.damaged_request) return "wiring";
  if (findings.no_reply && replies === 0) return "silence";
  if (findings.overlap) return "race";
  if (findings.no_reply || findings.late_reply) return "lost_replies";
  if (findings.stray_reply) return "unasked";
  return findings.refused ? "firmware" : undefined;
}

/** The likeliest cause of the findings, with what to do about it. */
export function diagnose(evidence: Evidence): { cause: Cause; advice: string } | undefined {
  const cause = causeOf(evidence);
  return cause && { cause, advice: CAUSES[cause] };
}
