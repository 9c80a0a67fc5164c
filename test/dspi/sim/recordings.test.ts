// The recordings are what the flat firmware's own code answered. See fixtures/recordings/README.md.
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { fileInput } from "../../../src/dspi/capture/read/input.ts";
import { recordingOf } from "../../../src/dspi/capture/read/recordings.ts";
import { Replay } from "../../../src/dspi/capture/replay/replay.ts";
import { readScript } from "../../../src/dspi/capture/replay/script.ts";
import { differenceFields } from "../../../src/dspi/commands/replay/report.ts";
import { CHIPS } from "../../../src/dspi/protocol/chips.ts";
import type { Request } from "../../../src/dspi/protocol/frames.ts";
import { simulatedTarget } from "../capture/helpers.ts";

/** The serial number, and of the status selectors the levels, two running counters and the temperature. */
const isLiveFigure = ({ code, value }: Request) =>
  code === 0x7e || (code === 0x50 && [0, 1, 2, 8, 9, 10, 16].includes(value));

describe.each(CHIPS)("a simulated $name", (chip) => {
  it.each([
    ["new-device", 200],
    ["wiring", 94],
    ["power", 34],
  ])("answers as the firmware did in the %s recording", async (name, least) => {
    const path = join(import.meta.dirname, `../fixtures/recordings/${chip.name.toLowerCase()}-${name}.cap`);
    const { target } = simulatedTarget({ dialect: "flat", chip, isNew: true });
    // This is stricter than `dspi replay`: with stand-in hardware, most counters and states are fixed too.
    const replay = new Replay(target, { timed: true, ignoresPayload: isLiveFigure });
    await replay.run(await readScript(recordingOf(fileInput(path))));
    expect(replay.differences.map(differenceFields)).toEqual([]);
    expect(replay.exchanges - replay.uncompared).toBeGreaterThanOrEqual(least);
  });
});
