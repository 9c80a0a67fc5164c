// Steps, toggles and `apply next`, each with a fault injected just as the device takes it. None may count twice.
import { range } from "../../../src/dspi/protocol/chips.ts";
import { PARAMETERS } from "../../../src/dspi/protocol/settings/parameters.ts";
import type { Memory } from "../../../src/dspi/sim/memory.ts";
import { seededRandom } from "../../support/campaign.ts";
import { type Plan, type ServedDevice, servedDevice, UNCHANGED } from "./served-device.ts";

const START_DB = -40;
const VOLUME_AT = PARAMETERS.volume.offset(0);

interface Step {
  shell: string[];
  http: Parameters<ServedDevice["http"]>;
  /** Two toggles look like none, so those are sent one at a time. */
  mostAtOnce: number;
  /** How many steps the device is from where it starts. */
  position(memory: Memory): number;
}

const STEPS = {
  volume: {
    shell: ["set", "volume", "up", "1"],
    http: ["PATCH", "settings", { volume: "up 1" }],
    mostAtOnce: 4,
    position: ({ live }) => live.readFloatLE(VOLUME_AT) - START_DB,
  },
  toggle: {
    shell: ["set", "output.2.mute", "toggle"],
    http: ["PATCH", "settings", { "output.2.mute": "toggle" }],
    mostAtOnce: 1,
    position: ({ live }) => live[PARAMETERS.outputMute.offset(1)],
  },
  next: {
    shell: ["apply", "next"],
    http: ["PUT", "presets/next"],
    mostAtOnce: 3,
    position: ({ active }) => active,
  },
} satisfies Record<string, Step>;

const silence = (ms: number) => (device: ServedDevice) => {
  device.simulator.faults.silentUntil = performance.now() + ms;
};

const FAULTS = {
  lostReply: silence(100),
  longSilence: silence(1500),
  ownerKilled: (device) => device.killOwners(),
  unplugged: (device) => queueMicrotask(() => device.control("unplug")),
  restart: (device) => device.control("fault restart,ms=20"),
} satisfies Record<string, (device: ServedDevice) => unknown>;

export interface Round {
  step: keyof typeof STEPS;
  fault: keyof typeof FAULTS;
  /** Chosen by the seed if left out. */
  presses?: ("shell" | "http")[];
}

export const EVERY_ROUND = Object.keys(STEPS).flatMap((step) =>
  Object.keys(FAULTS).map((fault) => ({ step, fault }) as Round),
);

export async function runSteps(plan: Plan, rounds: Round[]) {
  const device = await servedDevice(plan);
  const { memory, simulator } = device;
  const { between, chance } = seededRandom(plan.seed);
  memory.slots = range(10).map((index) => memory.slots[index % 3]);
  for (const bulk of memory.slots) bulk!.writeFloatLE(START_DB, VOLUME_AT);
  const violations: string[] = [];
  let faultCount = 0;

  for (const round of rounds) {
    const step: Step = STEPS[round.step];
    const presses =
      round.presses ?? range(between(1, step.mostAtOnce)).map(() => (chance(0.25) ? "shell" : "http"));
    await device.retryUntilOk("PUT", "presets/1");
    await device.retryUntilOk("PATCH", "settings", { volume: START_DB, mute: false });
    let furthest = 0;
    const onChange = () => {
      const position = step.position(memory);
      if (furthest === 0 && position > 0) {
        faultCount++;
        FAULTS[round.fault](device);
      }
      furthest = Math.max(furthest, position);
    };
    simulator.core.on("changed", onChange);
    const answers = await Promise.all(
      presses.map(async (way) =>
        way === "http" ? device.http(...step.http) : (await device.dspi(...step.shell, "--json")).json,
      ),
    );
    await device.recover();
    simulator.core.off("changed", onChange);

    const outcomes: string[] = answers.map(({ outcome }) => outcome);
    const sure = outcomes.filter((outcome) => outcome === "ok").length;
    const possible = outcomes.filter((outcome) => !UNCHANGED.includes(outcome)).length;
    const position = step.position(memory);
    const addViolation = (what: string) =>
      violations.push(`${round.step} with ${round.fault} ${what}: at ${position} after ${outcomes}`);
    if (furthest > presses.length || position > possible) addViolation("moved too far");
    // A restart takes the device back to the start.
    if (position < sure && round.fault !== "restart") addViolation("was ok and is not there");
  }
  return { violations: [...violations, ...device.events("hazard").map(({ what }) => `${what}`)], faultCount };
}
