// A backup, and its restore over other presets, each interrupted by a fault and repeated until it is ok. The slots must
// then be as they were.
import { realpathSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { settingsIn } from "../../../src/dspi/device/settings/live-state.ts";
import { RP2350, range } from "../../../src/dspi/protocol/chips.ts";
import { PARAMETERS, type Parameter } from "../../../src/dspi/protocol/settings/parameters.ts";
import { type Memory, paddedName } from "../../../src/dspi/sim/memory.ts";
import { seededRandom } from "../../support/campaign.ts";
import { louderThan } from "../sound.ts";
import { type Plan, servedDevice } from "./served-device.ts";

const SLOTS = 3;
const MOST_TRIES = 4;
const NOT_IN_SLOTS: Parameter[] = [PARAMETERS.mute, PARAMETERS.masterVolume];

/** Faults as `dspi sim --fault` takes them. `kill` stands for the owner's death, at the chosen request. */
export interface Round {
  backup: string;
  restore: string;
}

const KINDS = ["restart,ms=0", "restart,ms=30", "lost", "dropped", "silent,ms=1500", "unplug,ms=50", "kill"];

/** The kinds of fault take turns, and the seed chooses the requests that get them. */
export function seededRounds(seed: number, count: number): Round[] {
  const { pick, between } = seededRandom(seed);
  const fault = (turn: number, commands: string[]) =>
    `${KINDS[(seed * count + turn) % KINDS.length]},on=${pick(commands)},after=${between(0, SLOTS - 1)}`;
  return range(count).map((turn) => ({
    backup: fault(turn, ["PRESET_LOAD", "ALL_PARAMS", "MUTE"]),
    restore: fault(turn, ["PRESET_LOAD", "PRESET_SAVE", "GAIN", "MUTE"]),
  }));
}

const settingsOf = (bulk: Buffer, except: Parameter[] = []) =>
  settingsIn(bulk, RP2350)
    .filter(({ parameter }) => !except.includes(parameter))
    .map(({ record }) => record.toString("hex"));

const storedIn = ({ slots, names }: Memory) =>
  slots.map((bulk, index) => bulk && [names[index].toString("hex"), settingsOf(bulk, NOT_IN_SLOTS)]);

export async function runBackups(plan: Plan, rounds: Round[]) {
  const device = await servedDevice(plan);
  const { memory, simulator } = device;
  const { between } = seededRandom(plan.seed);
  const violations: string[] = [];
  let heard: Buffer[] = [];
  simulator.watchLive((bulk) => heard.push(bulk));
  let killsOwner = false;
  simulator.core.on("record", ({ event }) => event === "fault" && killsOwner && device.killOwners());

  /** The later a slot, the louder it is, so that one which is loaded without the mute is heard. */
  async function fillSlots(name: string, lowestDb: number) {
    for (const index of range(SLOTS)) {
      memory.names[index] = paddedName(`${name} ${index}`);
      const gain = lowestDb + 15 * index + between(0, 3);
      memory.slots[index]!.writeFloatLE(gain, PARAMETERS.outputGain.offset(0));
    }
    await device.retryUntilOk("PUT", "presets/1");
    await device.retryUntilOk("PATCH", "settings", { mute: false });
  }

  /** Gives what each try left live. Only the first meets the fault. */
  async function runUntilOk(command: string, folder: string, fault: string): Promise<Buffer[]> {
    const left: Buffer[] = [];
    killsOwner = fault.startsWith("kill");
    await device.control(`fault ${fault.replace("kill", "lost")}`);
    for (let tries = 1; ; tries++) {
      const { code, stderr } = await device.dspi(
        command,
        folder,
        "--yes",
        ...(tries > 1 ? ["--timeout=2s"] : []),
      );
      killsOwner = false;
      await device.recover();
      left.push(Buffer.from(memory.live));
      if (code === 0) return left;
      if (tries === MOST_TRIES) throw new Error(`${command} keeps failing after ${fault}: ${stderr}`);
    }
  }

  for (const [turn, round] of rounds.entries()) {
    const addViolation = (what: string) => violations.push(`${what} (${round.backup}; ${round.restore})`);
    await fillSlots(`kept ${turn}`, -40);
    await device.retryUntilOk("PATCH", "settings", { "output.2.gain": -between(1, 9) });
    const [stored, playing] = [storedIn(memory), Buffer.from(memory.live)];
    const restartsBefore = device.events("restart").length;
    heard = [];
    const left = await runUntilOk("backup", `copy-${turn}`, round.backup);
    const isUndisturbed = left.length === 1 && device.events("restart").length === restartsBefore;
    if (!isDeepStrictEqual(storedIn(memory), stored)) addViolation("a backup changed a slot");
    if (isUndisturbed && !isDeepStrictEqual(settingsOf(memory.live), settingsOf(playing)))
      addViolation("a backup lost the unsaved edits");
    // A restart loads the first slot, but not the mute that a restore saved with it.
    const startUp = Buffer.from(memory.slots[0]!);
    startUp[PARAMETERS.mute.offset(0)] = 0;
    const tooLoud = (states: Buffer[]) => louderThan([playing, startUp], states, RP2350).length;
    // The one load that meets a device which has just come back, unnoticed, cannot be held back.
    if (tooLoud(heard) > Number(round.backup.startsWith("restart,ms=0"))) addViolation("a backup was heard");
    if (tooLoud(left) > 0) addViolation("a backup left another slot playing");

    await fillSlots(`other ${turn}`, -50);
    const node = realpathSync(device.port);
    await runUntilOk("restore", `copy-${turn}`, round.restore);
    if (!isDeepStrictEqual(storedIn(memory), stored)) addViolation("the restored slots differ");
    // The note of who muted it is kept by the port's name, which a replug can change. The mute then stays.
    if (memory.live[PARAMETERS.mute.offset(0)] && realpathSync(device.port) === node)
      addViolation("a restore left the device muted");
  }
  violations.push(...device.events("hazard").map(({ what }) => `${what}`));
  return { violations, faultCount: device.events("fault").length };
}
