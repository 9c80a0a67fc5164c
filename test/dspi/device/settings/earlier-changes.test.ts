// What a change must know of the commands before it.
import { describe, expect, it } from "vitest";
import { DIALECTS } from "../../rig.ts";
import { bench } from "../bench.ts";

describe.each(DIALECTS)("%s firmware", (dialect) => {
  const withTweeter = async () => {
    const sim = await bench({ dialect });
    await sim.set("output.3.crossover.1 lr4-hp 2500 output.3.gain -20");
    await sim.set("input.1.name Left");
    return sim;
  };

  it.each(["output.3.enabled on route.1.3 on", "master-volume 0"])(
    "stops 'set %s' if a restart has taken an earlier, unsaved crossover",
    async (line) => {
      const restarted = await Promise.all(
        [0, 2, 4, 6].map(async (after) => {
          const { set, control, held, events } = await withTweeter();
          await control(`fault restart,after=${after},ms=20`);
          const { reason } = await set(line).catch((error) => error);
          if (events("restart").length === 0) return false;
          expect([after, reason]).toEqual([after, "state_lost"]);
          expect([held("output.3.enabled").value, held("master-volume").value]).toEqual([false, -20]);
          return true;
        }),
      );
      expect(restarted).toContain(true);
    },
  );

  it("goes on after a lost reply from a device that has not restarted", async () => {
    const { set, control, held } = await withTweeter();
    await control("fault lost,after=2");
    await set("output.3.enabled on route.1.3 on");
    expect(held("output.3.enabled").value).toBe(true);
  });

  it("brings the volume down before it lifts the mute of a slot load that was cut short", async () => {
    const { set, apply, undo, control, simulator, held, states } = await bench({ dialect });
    await set("volume -30");
    await control("fault silent,on=PRESET_LOAD");
    await expect(apply("bass")).rejects.toMatchObject({ outcome: "uncertain" });
    simulator.faults.clear();
    expect([held("mute").value, held("volume").value]).toEqual([true, 0]);
    await expect(undo()).rejects.toThrow(/was cut short/);
    expect((await set("output.1.gain -1")).notes.join()).toContain("still muted");
    await set("mute off");
    expect(held("mute").value).toBe(false);
    expect(states.filter((bulk) => !held("mute", bulk).value && held("volume", bulk).value !== -30)).toEqual(
      [],
    );
  });
});
