// A restart at each request of a change in turn. The change raises a tweeter that only its high-pass protects.
import { RP2350 } from "../../../src/dspi/protocol/chips.ts";
import { PARAMETERS } from "../../../src/dspi/protocol/settings/parameters.ts";
import { IS_SOAK } from "../../support/campaign.ts";
import { louderThan } from "../sound.ts";
import { type Plan, servedDevice } from "./served-device.ts";

const CHANGE = { "output.1.crossover.1": "lr4-hp 2500", "output.1.gain": 0 };

export async function runRestarts(plan: Plan) {
  const device = await servedDevice(plan);
  const { memory, simulator, events } = device;
  memory.slots[0]!.writeFloatLE(-30, PARAMETERS.outputGain.offset(0));
  await device.retryUntilOk("PUT", "presets/1");
  const [before, requestsBefore] = [Buffer.from(memory.live), events("request").length];
  await device.retryUntilOk("PATCH", "settings", CHANGE);
  const [after, requests] = [Buffer.from(memory.live), events("request").slice(requestsBefore)];
  const isNearWrite = (point: number) =>
    requests.slice(Math.max(0, point - 2), point + 3).some(({ type }) => type === "set");
  const points = [...requests.keys()].filter((point) => IS_SOAK || isNearWrite(point));
  const violations: string[] = [];
  simulator.watchLive((bulk) => {
    if (louderThan([before, after], [bulk], RP2350).length > 0)
      violations.push("the tweeter played unprotected");
  });

  for (const point of points) {
    await device.retryUntilOk("PUT", "presets/1");
    await device.retryUntilOk("PATCH", "settings", { mute: false });
    await device.control(`fault restart,after=${point},ms=20`);
    const { outcome } = await device.http("PATCH", "settings", CHANGE);
    // A bulk read copies the first preamp into the first 20 bytes.
    if (outcome === "ok" && !memory.live.subarray(20).equals(after.subarray(20)))
      violations.push(`a change was ok and is not there, after a restart at request ${point}`);
    await device.recover();
  }
  return { violations, restarts: events("restart").length };
}
