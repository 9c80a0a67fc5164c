import { describe, expect, it } from "vitest";
import type { SimulatorOptions } from "../../../src/dspi/sim/simulator.ts";
import { DIALECTS, type Rig } from "../rig.ts";

type MakeRig = (options: SimulatorOptions) => Promise<Omit<Rig, "port">>;

/** What must be true over every kind of link. */
export function linkContract(kind: string, makeRig: MakeRig): void {
  describe.each(DIALECTS)(`${kind}, %s firmware`, (dialect) => {
    it("applies, lists, bursts and serves", async () => {
      const { dspi, serve, memory, events } = await makeRig({ dialect });
      expect((await dspi("apply", "vocal", "--json")).json).toMatchObject({ outcome: "ok", preset: "vocal" });
      expect((await dspi("presets", "--json")).json.active).toBe(2);
      expect((await dspi("burst", "--count=50", "--json")).json).toMatchObject({
        outcomes: { ok: 50 },
        mismatched: 0,
      });
      const { url } = await serve();
      expect((await fetch(`${url}/api/presets/bass`, { method: "PUT" })).status).toBe(200);
      expect(memory.active).toBe(2);
      expect(events("hazard", "damaged", "overlap")).toEqual([]);
    });

    it("sets, gets and saves, while sniff sees the frames and watch hears the knob", async () => {
      const { dspi, start, control, memory } = await makeRig({ dialect, notify: true });
      const [sniff, watch] = [start(["sniff", "--json"]), start(["watch", "--json"])];
      for (const { stderr } of [sniff, watch]) await expect.poll(stderr).toContain("Ctrl-C");
      expect(
        (await dspi("set", "volume", "-9", "band.1", "peak", "1kHz", "-3dB", "q=2", "--id=mine")).code,
      ).toBe(0);
      await expect.poll(sniff.stdout).toMatch(/"request_id":"mine".*USER_VOLUME/);
      await control("volume -12");
      await expect.poll(watch.stdout).toContain("-12");
      expect((await dspi("get", "volume", "--json")).json.value).toBe(-12);
      expect((await dspi("save", "4", "mine")).code).toBe(0);
      expect(memory.slots[3]?.equals(memory.live)).toBe(true);
    });

    it("never loads by a name that another controller has moved", async () => {
      const { dspi, control } = await makeRig({ dialect });
      await dspi("apply", "vocal");
      await control("rename 2 speech");
      await control("rename 3 vocal");
      expect((await dspi("apply", "vocal", "--json")).json.slot).toBe(3);
    });

    it("ends each fault in the outcome that is true of the device", async () => {
      const { dspi, control, memory } = await makeRig({ dialect });
      const applyThrough = async (fault: string, preset: string) => {
        await control("heal");
        await control(fault);
        return (await dspi("apply", preset, "--json", "--timeout=250")).json.outcome;
      };
      expect([await applyThrough("fault lost,on=PRESET_LOAD", "vocal"), memory.active]).toEqual(["ok", 1]);
      expect([await applyThrough("fault busy,on=DIR,count=2", "bass"), memory.active]).toEqual(["ok", 2]);
      expect([await applyThrough("fault dropped,rate=1", "vocal"), memory.active]).toEqual(["timeout", 2]);
      expect([await applyThrough("damage 1", "flat"), memory.active]).toEqual(["failed", 2]);
      expect(await applyThrough("fault silent,on=PRESET_LOAD", "vocal")).toBe("uncertain");
      expect([await applyThrough("heal", "bass"), memory.active]).toEqual(["ok", 2]);
    });

    it("tells an unplug before the write from one after it, and comes back", async () => {
      const { dspi, control, memory } = await makeRig({ dialect });
      await control("fault unplug,on=DIR,ms=Infinity");
      expect([(await dspi("apply", "vocal", "--json")).json.outcome, memory.active]).toEqual([
        "disconnected",
        0,
      ]);
      await control("plug");
      await control("fault unplug,on=PRESET_LOAD,ms=Infinity");
      expect((await dspi("apply", "vocal", "--json")).json.outcome).toBe("uncertain");
      await control("plug");
      expect([(await dspi("apply", "bass")).code, memory.active]).toEqual([0, 2]);
    });
  });
}
