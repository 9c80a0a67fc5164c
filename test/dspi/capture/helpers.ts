import { Analyser, type Observation } from "../../../src/dspi/capture/analyse/analyser.ts";
import { type Format, readTraffic } from "../../../src/dspi/capture/read/input.ts";
import type { ReplayTarget } from "../../../src/dspi/capture/replay/replay.ts";
import { encodeReply } from "../../../src/dspi/protocol/frames.ts";
import { respond } from "../../../src/dspi/sim/firmware/firmware.ts";
import type { SimulatorOptions } from "../../../src/dspi/sim/simulator.ts";
import { watchedSimulator } from "../rig.ts";

export function analyser() {
  const seen: Observation[] = [];
  const gaps: number[] = [];
  const sink = new Analyser({ observe: (it) => seen.push(it), gap: (missed) => gaps.push(missed) });
  return { sink, seen, gaps, findings: () => seen.flatMap(({ finding }) => finding ?? []) };
}

/** Reads `input` in chunks of `size` bytes. */
export async function read(input: string | Buffer, size = 1 << 16, format?: Format) {
  const whole = Buffer.from(input);
  const chunks = Array.from({ length: Math.ceil(whole.length / size) }, (_, index) =>
    whole.subarray(index * size, (index + 1) * size),
  );
  const result = analyser();
  const skipped = await readTraffic({ name: "the sample", chunks }, result.sink, { format });
  return { ...result, skipped, hex: result.seen.map(({ bytes }) => bytes.toString("hex")).join("") };
}

/** A simulator to replay to, on a clock that only sleeping moves. A gap is a power cycle. */
export function simulatedTarget(options: SimulatorOptions) {
  const { core } = watchedSimulator(options).simulator;
  const sentAt: number[] = [];
  const start = Math.ceil(performance.now());
  let time = start;
  const target: ReplayTarget = {
    dialect: core.model.dialect,
    now: () => time,
    async sleep(ms) {
      time += ms;
    },
    gap: () => core.powerCycle(0, time),
    async exchange(request) {
      sentAt.push(time - start);
      core.catchUp(time);
      return encodeReply(respond(core, request, "uart", time)!);
    },
  };
  return { target, sentAt };
}
