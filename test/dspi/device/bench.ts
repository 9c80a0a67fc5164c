import { changeSettings } from "../../../src/dspi/device/settings/change.ts";
import type { SettingRequest } from "../../../src/dspi/device/settings/requests.ts";
import { undoLastChange } from "../../../src/dspi/device/settings/undo.ts";
import type { PastChange } from "../../../src/dspi/device/settings/undo-log.ts";
import { applySlot } from "../../../src/dspi/device/slots/apply-slot.ts";
import { readFields } from "../../../src/dspi/protocol/settings/fields.ts";
import { settingNamed } from "../../../src/dspi/protocol/settings/setting-names.ts";
import { recordIn } from "../../../src/dspi/protocol/settings/settings.ts";
import { parseAssignments } from "../../../src/dspi/settings/assignments.ts";
import type { SimulatorOptions } from "../../../src/dspi/sim/simulator.ts";
import { connectSimulator } from "../rig.ts";

/** The device's transactions on a simulator in this process, with an undo log in memory. */
export async function bench(options: SimulatorOptions) {
  const sim = await connectSimulator({ paced: false, audio: false, ...options });
  const { core } = sim.simulator;
  sim.device.session.timeoutMs = 150;
  let history: PastChange[] = [];
  const log = {
    read: () => history,
    write: (changes: PastChange[]) => {
      history = changes;
    },
  };
  const held = (name: string, bulk = sim.memory.live) => {
    const setting = settingNamed(name, core.model.chip)!;
    return readFields(setting.parameter.fields, recordIn(bulk, setting));
  };
  /** Every state that the device has been in. */
  const states: Buffer[] = [];
  sim.simulator.watchLive((bulk) => states.push(bulk));
  const job = async <Result>(run: () => Promise<Result>) => {
    await sim.device.begin();
    return run();
  };
  return {
    ...sim,
    held,
    states,
    log,
    job,
    // A bulk read copies the first preamp into the first 20 bytes.
    settings: () => sim.memory.live.toString("hex", 20),
    set: (line: string, ...more: SettingRequest[]) =>
      job(() =>
        changeSettings(
          sim.device,
          { requests: [...parseAssignments(line.split(" ")), ...more], label: line },
          log,
        ),
      ),
    apply: (selector: string, volumes = false) =>
      job(() => applySlot(sim.device, { selector, volumes }, log)),
    undo: (force = false) => job(() => undoLastChange(sim.device, { force }, log)),
  };
}
