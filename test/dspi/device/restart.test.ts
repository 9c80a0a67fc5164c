// A device that restarts at each request of a command in turn.
import { describe, expect, it } from "vitest";
import { saveSlot } from "../../../src/dspi/device/slots/save-slot.ts";
import { RP2040 } from "../../../src/dspi/protocol/chips.ts";
import { DIALECTS } from "../rig.ts";
import { louderThan } from "../sound.ts";
import { bench } from "./bench.ts";

type Bench = Awaited<ReturnType<typeof bench>>;

interface Scenario {
  /** What the device starts with, and what is then set and not saved. */
  saved: string;
  unsaved?: string;
  run(bench: Bench): Promise<unknown>;
}

const BOOSTS = "input.1.band.1 peak 100 9 1 input.1.band.2 peak 1000 -3 1 input.1.band.3 peak 4000 8 1";

const SCENARIOS: Record<string, Scenario> = {
  "a crossover and the gain that it protects": {
    saved: "output.1.gain -30",
    run: ({ set }) => set("output.1.crossover.1 lr4-hp 2500 output.1.gain 0"),
  },
  "boosts and their preamp": { saved: "volume -10", run: ({ set }) => set(`input.1.preamp -9 ${BOOSTS}`) },
  "boosts whose preamp is there, and not saved": {
    saved: "volume -10",
    unsaved: "input.1.preamp -9",
    run: ({ set }) => set(`input.1.preamp -9 ${BOOSTS}`),
  },
  "a slot at a low volume": { saved: "volume -30", unsaved: "volume -40", run: ({ apply }) => apply("bass") },
};

async function prepare(dialect: "flat" | "paged", { saved, unsaved }: Pick<Scenario, "saved" | "unsaved">) {
  const made = await bench({ dialect, chip: RP2040 });
  await made.set(saved);
  const boot = Buffer.from(made.memory.live);
  made.memory.slots[0] = boot;
  if (unsaved) await made.set(unsaved);
  // Nothing waits for a reply that is lost on purpose any longer than it must.
  made.device.session.timeoutMs = 100;
  made.states.length = 0;
  made.record.length = 0;
  return { ...made, boot, before: Buffer.from(made.memory.live) };
}

/** With ms=0 the device is back for the very next request, and no reply is lost. */
describe.each(DIALECTS.flatMap((dialect) => [0, 20].map((ms) => ({ dialect, ms }))))(
  "$dialect firmware that is away for $ms ms",
  ({ dialect, ms }) => {
    it.each(Object.keys(SCENARIOS))("%s", async (name) => {
      const scenario = SCENARIOS[name];
      const clean = await prepare(dialect, scenario);
      await scenario.run(clean);
      const after = Buffer.from(clean.memory.live);
      const points = clean.events("request").map((_, point) => point);
      const outcomes = await Promise.all(
        points.map(async (point) => {
          const made = await prepare(dialect, scenario);
          await made.control(`fault restart,after=${point},ms=${ms}`);
          const outcome = await scenario.run(made).then(
            () => "ok",
            (error) => error.outcome,
          );
          const where = `request ${point}: ${outcome}`;
          const allowed = [made.before, made.boot, after];
          // A slot load keeps the volume that it finds, which may be the one that the device started with.
          if (name.includes("slot"))
            allowed.push(Buffer.from(after).fill(made.boot.subarray(4748, 4752), 4748, 4752));
          const results = allowed.slice(2).map((bulk) => bulk.toString("hex", 20));
          if (outcome === "ok") expect(results, where).toContain(made.settings());
          else expect(outcome, where).toMatch(/failed|uncertain/);
          expect(louderThan(allowed, [made.memory.live], RP2040), where).toHaveLength(0);
          // The one write that meets a device which has just come back, unnoticed, cannot be held back.
          expect(louderThan(allowed, made.states, RP2040).length, where).toBeLessThanOrEqual(
            ms === 0 ? 1 : 0,
          );
          return outcome;
        }),
      );
      expect(outcomes).toContain("failed");
    });

    it("never calls it saved when the device has saved its start-up state", async () => {
      const scenario = { saved: "volume -10", unsaved: "output.1.crossover.1 lr4-hp 2500" };
      const save = ({ job, device, log }: Bench) => job(() => saveSlot(device, { selector: 4 }, log));
      const clean = await prepare(dialect, scenario);
      await save(clean);
      const requests = clean.events("request");
      // Until the settings have been read, a restart that costs no reply cannot be told from one before the command.
      const first = ms > 0 ? 0 : requests.findIndex(({ command }) => /ALL_PARAMS/.test(`${command}`)) + 1;
      await Promise.all(
        requests.slice(first).map(async (_, point) => {
          const made = await prepare(dialect, scenario);
          await made.control(`fault restart,after=${first + point},ms=${ms}`);
          const isOk = await save(made).then(
            () => true,
            () => false,
          );
          const slot = made.memory.slots[3];
          if (isOk) expect(made.held("output.1.crossover.1").freq, `request ${first + point}`).toBe(2500);
          if (isOk || (slot && ms > 0))
            expect(made.held("output.1.crossover.1", slot!).freq, `request ${first + point}`).toBe(2500);
        }),
      );
    });
  },
);
