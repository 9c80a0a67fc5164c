import { describe, expect, it } from "vitest";
import { saveSlot } from "../../../../src/dspi/device/slots/save-slot.ts";
import { RP2350 } from "../../../../src/dspi/protocol/chips.ts";
import { DIALECTS, rig } from "../../rig.ts";
import { louderThan } from "../../sound.ts";
import { bench } from "../bench.ts";

const LONG_DAC_MUTE_HOLD = [1, 1, 22, 0, 0x90, 1];

describe.each(DIALECTS)("%s firmware", (dialect) => {
  it.each(["vocal", "flat"])("loads %s no louder than the volumes were, at any moment", async (slot) => {
    const { set, apply, held, states, memory } = await bench({ dialect, audio: true });
    memory.masterVolumeInPresets = true;
    await set("volume -40.5 master-volume -50");
    states.length = 0;
    await apply(slot);
    const heard = states.filter((state) => !held("mute", state).value);
    const volumes = heard.map((state) =>
      [held("volume", state).value, held("master-volume", state).value].join(),
    );
    expect([new Set(volumes), held("mute").value]).toEqual([new Set(["-40.5,-50"]), false]);
    await apply(slot, true);
    expect([held("volume").value, held("master-volume").value]).toEqual([0, -20]);
  });

  it("keeps a slot's lower volume, and a mute that was on", async () => {
    const { set, apply, held, memory } = await bench({ dialect });
    memory.slots[1]!.writeFloatLE(-30, 4748);
    await set("volume -10 mute on");
    await apply("vocal");
    expect([held("volume").value, held("mute").value]).toEqual([-30, true]);
  });

  it("sends nothing but the load where there is no volume to protect", async () => {
    const { apply, states } = await bench({ dialect });
    await apply("vocal");
    expect(states).toHaveLength(1);
  });

  it("leaves the device muted when a load is cut short, until the command is repeated", async () => {
    const { set, apply, control, held } = await bench({ dialect });
    await set("volume -40");
    await control("fault silent,on=PRESET_LOAD");
    await expect(apply("bass")).rejects.toMatchObject({
      outcome: "uncertain",
      hint: expect.stringContaining("volume -40 mute off"),
    });
    expect([held("volume").value, held("mute").value]).toEqual([0, true]);
    await control("heal");
    await apply("bass");
    expect([held("volume").value, held("mute").value]).toEqual([-40, false]);
  });

  it.each(["damage 1", "fault ignored,on=PRESET_LOAD"])(
    "fails a reload after '%s', and leaves no trace",
    async (fault) => {
      const { set, apply, control, settings } = await bench({ dialect });
      await set("band.1 peak 100 12 1 volume -6");
      const before = settings();
      await control(fault);
      await expect(apply("flat")).rejects.toMatchObject({ outcome: "failed" });
      expect(settings()).toBe(before);
    },
  );

  it("does not undo a change from before a load, even of the same slot", async () => {
    const { set, apply, undo } = await bench({ dialect });
    await set("preamp -15 band.1 peak 60 15 1");
    await set("band.1 flat");
    await apply("flat");
    await expect(undo()).rejects.toThrow(/slot 1 has been loaded/);
  });

  it("does not save over the active slot after a restart that left another one active", async () => {
    const { apply, control, job, device, events } = await bench({ dialect });
    await apply("vocal");
    await control("fault restart,after=1,ms=0");
    await expect(job(() => saveSlot(device, { consent: true }))).rejects.toMatchObject({
      fields: { reason: "state_lost" },
    });
    expect(events("flash")).toHaveLength(1);
  });

  it("has the slot's source live when it returns", async () => {
    const { apply, held, memory } = await bench({ dialect });
    memory.slots[1]![4716] = 1;
    memory.live.set(LONG_DAC_MUTE_HOLD, 4764);
    await apply("vocal");
    expect(held("source").value).toBe(1);
  });

  it.each([
    ["set", -40],
    ["load", -40],
    ["load with its volumes", -45],
  ])("does not let a switch to USB by a %s reset the volume", async (how, volume) => {
    const { set, apply, held, memory, states } = await bench({ dialect, audio: true, usbResetsVolume: true });
    memory.slots[0]!.writeFloatLE(how === "load" ? -5 : -45, 4748);
    await set("source spdif volume -40");
    const before = Buffer.from(memory.live);
    states.length = 0;
    await (how === "set" ? set("source usb") : apply("flat", how !== "load"));
    expect(["source", "volume", "mute"].map((name) => held(name).value)).toEqual([0, volume, false]);
    expect(louderThan([before], states, RP2350)).toHaveLength(0);
  });

  it("saves so that a new device plays the same after a power cut", async () => {
    const { dspi, control, memory, events } = await rig({ dialect, isNew: true, paced: false });
    expect((await dspi("startup")).stdout).toContain("That slot is empty");
    expect((await dspi("startup", "4")).code).toBe(1);
    await dspi("set", "output.1.crossover.1", "lr4-hp", "2500", "master-volume", "-45");
    const saved = await dspi("save", "4", "tweeter");
    expect(saved.stdout).toMatch(
      /read back.\nAfter a power cut the device boots slot 4 \(tweeter\), at a master volume of -45 dB/,
    );
    const before = memory.live.toString("hex", 20);
    await control("restart");
    expect(memory.live.toString("hex", 20)).toBe(before);

    const flashWrites = events("flash").length;
    expect((await dspi("save", "5", "--json")).json).toMatchObject({ startup: 4, confirmation: "read_back" });
    expect(events("flash")).toHaveLength(flashWrites + 1);
    expect((await dspi("save", "--yes", "--json")).json.confirmation).toBe("acknowledged");
    expect((await dspi("save", "--yes")).stdout).toMatch(/acknowledged.*\n.*boots slot 4.*dspi startup 5/);
    expect((await dspi("delete", "4", "--yes")).stderr).toContain("is the start-up slot");
    expect((await dspi("presets")).stdout).toMatch(/4 +tweeter +start-up/);
    expect((await dspi("startup", "last", "--json")).json).toMatchObject({
      startup: "last",
      startup_slot: 5,
    });
    expect((await dspi("presets", "--json")).json.startup).toBe("last");
    expect((await dspi("delete", "4", "--yes")).code).toBe(0);
  });
});
