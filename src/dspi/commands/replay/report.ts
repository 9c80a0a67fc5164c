import type { Render } from "../../../cli/output.ts";
import type { Paint } from "../../../core/paint.ts";
import { plural } from "../../../core/text.ts";
import { describeFrame, nameOf } from "../../capture/render/describe.ts";
import { spacedHex } from "../../capture/render/render.ts";
import { haveSameLayout } from "../../capture/replay/compare-replies.ts";
import type { ReplyDifference } from "../../capture/replay/replay.ts";
import { payloadOf } from "../../protocol/frames.ts";

const BYTES_SHOWN = 16;

interface Totals {
  exchanges: number;
  different: number;
  uncompared: number;
  left_out: number;
  gaps: number;
}

export const differenceFields = ({ exchange, request, expected, got }: ReplyDifference) => ({
  exchange,
  command: nameOf(request),
  request: request.toString("hex"),
  expected: expected.toString("hex"),
  got: got?.toString("hex") ?? null,
});

function differenceText(paint: Paint, { exchange, request, expected, got }: ReplyDifference): string {
  const isSameLayout = got && haveSameLayout(expected, got);
  const offset = isSameLayout ? payloadOf(expected).findIndex((byte, at) => byte !== payloadOf(got)[at]) : 0;
  const side = (reply: Buffer) => {
    const payload = payloadOf(reply);
    const detail = isSameLayout
      ? `from byte ${offset}: ${spacedHex(payload.subarray(offset, offset + BYTES_SHOWN))}`
      : plural(payload.length, "byte");
    return `${describeFrame(reply, request)} ${paint.dim(`(${detail})`)}`;
  };
  return [
    `${exchange}. ${paint.bold(describeFrame(request))}`,
    `expected ${side(expected)}`,
    `got      ${got ? side(got) : paint.red("no reply")}`,
  ].join("\n    ");
}

export const replayText =
  (differences: ReplyDifference[], { exchanges, different, uncompared, left_out, gaps }: Totals): Render =>
  (paint) =>
    [
      ...differences.map((difference) => differenceText(paint, difference)),
      different > differences.length && `and ${different - differences.length} more.`,
      paint.bold(`${plural(exchanges, "exchange")}, ${plural(different, "difference")}.`),
      uncompared > 0 && `${plural(uncompared, "request")} had no reply in the capture to compare with.`,
      left_out > 0 &&
        `Left out ${plural(left_out, "request")}: those for other firmware, and with --reads-only the changes.`,
      gaps > 0 &&
        different > 0 &&
        `The capture has ${plural(gaps, "gap")}. What happened there, such as a restart, was not repeated.`,
    ]
      .filter(Boolean)
      .join("\n");
