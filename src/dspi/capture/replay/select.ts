// Which of a capture's requests may go to this device. All are checked before the first is sent.
import { Failure } from "../../../core/failure.ts";
import { plural } from "../../../core/text.ts";
import { isKnownRead, isProbe } from "../../device/diagnostics/raw.ts";
import { codeOf, type Dialect, decodeRequest } from "../../protocol/frames.ts";
import { nameOf } from "../render/describe.ts";
import type { Step } from "./script.ts";

const NAMES_SHOWN = 5;

export interface Selection {
  force: boolean;
  readsOnly: boolean;
}

const probes = ({ request }: Step) => isProbe(decodeRequest(request));
const dialectOf = ({ request }: Step): Dialect => (codeOf(request) > 0xff ? "paged" : "flat");

export function selectSteps(steps: Step[], dialect: Dialect, { force, readsOnly }: Selection): Step[] {
  const own = steps.filter((step) => probes(step) || dialectOf(step) === dialect);
  if (own.length < steps.length && own.every(probes)) {
    const [other, hint] =
      dialect === "flat"
        ? [
            "paged",
            "Flat firmware would ignore the pages and run other commands, so not even --force sends them.",
          ]
        : [
            "flat",
            "It would refuse every request. To try the capture on the simulator, use --port sim:flat.",
          ];
    throw new Failure("invalid", `The capture is of ${other} firmware, and this device has ${dialect}.`, {
      hint,
    });
  }
  const isRead = ({ request }: Step) => isKnownRead(decodeRequest(request), dialect);
  if (readsOnly) {
    const reads = own.filter(isRead);
    if (reads.length > 0) return reads;
    throw new Failure("invalid", "The capture has no request that only reads.", {
      hint: "Leave out --reads-only.",
    });
  }
  const changes = own.filter((step) => !isRead(step));
  if (force || changes.length === 0) return own;
  const names = [...new Set(changes.map(({ request }) => nameOf(request)))];
  const listed = names.slice(0, NAMES_SHOWN).join(", ") + (names.length > NAMES_SHOWN ? " and more" : "");
  throw new Failure(
    "invalid",
    `${plural(changes.length, "request")} in the capture may change the device: ${listed}.`,
    {
      hint: "--reads-only leaves them out. --force sends them with no guard for the speakers, so turn the amplifier down.",
      fields: { reason: "needs_consent" },
    },
  );
}
