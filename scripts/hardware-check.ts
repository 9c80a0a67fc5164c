// Writes the captures of `dspi replay --hardware-check`. Run it when dspi learns to read something new.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileInput } from "../src/dspi/capture/read/input.ts";
import { recordingOf } from "../src/dspi/capture/read/recordings.ts";
import { readScript, type Step } from "../src/dspi/capture/replay/script.ts";
import { isKnownRead } from "../src/dspi/device/diagnostics/raw.ts";
import { CHIPS, type Chip } from "../src/dspi/protocol/chips.ts";
import { findCommand } from "../src/dspi/protocol/commands/catalog.ts";
import { type Operation, READS, readCall } from "../src/dspi/protocol/commands/operations.ts";
import { Status } from "../src/dspi/protocol/commands/status.ts";
import { decodeRequest, encodeReply, encodeRequest } from "../src/dspi/protocol/frames.ts";
import { HEALTH_REPLIES } from "../src/dspi/protocol/health.ts";
import { getCalls, settingsOf } from "../src/dspi/protocol/settings/settings.ts";
import { respond } from "../src/dspi/sim/firmware/firmware.ts";
import { Simulator } from "../src/dspi/sim/simulator.ts";

const root = join(import.meta.dirname, "..");
const folder = join(root, "contrib/hardware-check");
const TIME = "1970-01-01T00:00:00Z";

type Exchange = Pick<Step, "request" | "reply">;

/** The reads that the firmware's own code answered. */
async function flatExchanges(chip: Chip): Promise<Exchange[]> {
  const path = join(root, `test/dspi/fixtures/recordings/${chip.name.toLowerCase()}-new-device.cap`);
  const steps = await readScript(recordingOf(fileInput(path)));
  return steps.filter(({ request }) => {
    const decoded = decodeRequest(request);
    return isKnownRead(decoded, "flat") && !findCommand(decoded)?.isLate;
  });
}

/** The reads that dspi relies on, with the simulator's replies. Each asks for the whole reply, to show its length. */
function pagedExchanges(chip: Chip): Exchange[] {
  const { core } = new Simulator({ dialect: "paged", chip, isNew: true });
  const operations: Operation[] = [
    ...Object.values(READS),
    ...HEALTH_REPLIES.map(({ operation }) => operation),
  ];
  const calls = [
    ...operations.filter(({ paged }) => paged).map((operation) => readCall("paged", operation)),
    ...settingsOf(chip).flatMap((setting) => (setting.parameter.paged ? getCalls("paged", setting) : [])),
  ];
  const lastOfEach = new Map(calls.map((call) => [call.code, { ...call, length: 0 }]));
  // Only USB has a use for this one, and the simulator's UART does not model it.
  lastOfEach.delete(READS.lastResult.paged);
  return [...lastOfEach.values()].map((request) => {
    const reply = respond(core, request, "uart", performance.now());
    return { request: encodeRequest(request), reply: reply && encodeReply(reply) };
  });
}

mkdirSync(folder, { recursive: true });
for (const chip of CHIPS) {
  const captures = [
    ["flat", "firmware 1.1.6, run on a computer", await flatExchanges(chip)],
    ["paged", "the simulator, which follows the manual of firmware 1.1.7", pagedExchanges(chip)],
  ] as const;
  for (const [dialect, origin, exchanges] of captures) {
    const lines = exchanges
      .filter(({ reply }) => reply?.[2] === Status.OK)
      .map(
        ({ request, reply }) =>
          `${TIME} tx ${request.toString("hex")}\n${TIME} rx ${reply?.toString("hex")}\n`,
      );
    const header = `dspi-capture 1 sim ${TIME}\n# Reads only. The replies are from ${origin}.\n`;
    writeFileSync(join(folder, `${dialect}-${chip.name.toLowerCase()}.cap`), header + lines.join(""));
  }
}
