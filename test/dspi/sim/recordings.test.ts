// The recordings are what the flat firmware's own code answered. See fixtures/recordings/README.md.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { CHIPS } from "../../../src/dspi/protocol/chips.ts";
import { commandName } from "../../../src/dspi/protocol/commands/catalog.ts";
import { decodeRequest, encodeReply, type Request } from "../../../src/dspi/protocol/frames.ts";
import { respond } from "../../../src/dspi/sim/firmware/firmware.ts";
import { watchedSimulator } from "../rig.ts";

type Step = { time: number; request?: Request; reply: string };

/** Each exchange, and each gap as a step with no request. */
function stepsOf(name: string): Step[] {
  const steps: Step[] = [];
  const text = readFileSync(join(import.meta.dirname, "../fixtures/recordings", `${name}.cap`), "utf8");
  for (const [stamp, kind, hex] of text.split("\n").map((line) => line.split(" "))) {
    const time = Date.parse(stamp);
    if (kind === "gap") steps.push({ time, reply: "" });
    if (kind === "tx") steps.push({ time, request: decodeRequest(Buffer.from(hex, "hex")), reply: "" });
    if (kind === "rx") steps.at(-1)!.reply += hex;
  }
  return steps;
}

/** The serial number, and of the status selectors the levels, two running counters and the temperature. */
const isLiveFigure = ({ code, value }: Request) =>
  code === 0x7e || (code === 0x50 && [0, 1, 2, 8, 9, 10, 16].includes(value));

describe.each(CHIPS)("a simulated $name", (chip) => {
  it.each([
    ["new-device", 200],
    ["wiring", 94],
    ["power", 34],
  ])("answers as the firmware did in the %s recording", (name, least) => {
    const { core } = watchedSimulator({ dialect: "flat", chip, isNew: true }).simulator;
    const answered: string[] = [];
    const recorded: string[] = [];
    for (const { time, request, reply } of stepsOf(`${chip.name.toLowerCase()}-${name}`)) {
      core.catchUp(time);
      if (!request) {
        core.powerCycle(0, time);
        continue;
      }
      const answer = encodeReply(respond(core, request, "uart", time)!).toString("hex");
      // Of a live figure, only the status and the length can be compared.
      const line = (hex: string) =>
        `${commandName(request)} ${request.value} ${isLiveFigure(request) ? hex.slice(0, 10) : hex}`;
      answered.push(line(answer));
      recorded.push(line(reply));
    }
    expect(answered).toEqual(recorded);
    expect(recorded.length).toBeGreaterThanOrEqual(least);
  });
});
