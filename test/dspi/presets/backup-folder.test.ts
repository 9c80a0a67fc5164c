import { basename } from "node:path";
import fc from "fast-check";
import { expect, it } from "vitest";
import { DEVICE_FILE, readDescription, slotFileName } from "../../../src/dspi/presets/backup-folder.ts";
import { Sandbox } from "../../support/sandbox.ts";
import { readsOrRefuses } from "./files.ts";

const RUNS = { seed: 20, numRuns: 200 };

const descriptionOf = (names: string[]) => ({
  format: 1,
  chip: "RP2350",
  firmware: "1.1.5",
  serial: "A",
  active: 1,
  startup: "last",
  stored_master_volume_db: -20,
  device: { name: "Den", latency_ms: 5, wiring_persistence: "preset", dac_mute: { enabled: true, pin: 11 } },
  slots: names.map((name, index) => ({ slot: index + 1, name, file: slotFileName(index + 1, name) })),
});

function reader() {
  const sandbox = new Sandbox();
  return (text: string) => {
    sandbox.write(DEVICE_FILE, text);
    return readDescription(sandbox.home);
  };
}

it("reads back slots of any name, each with a file of its own in the folder", () => {
  const read = reader();
  const name = fc.oneof(fc.string({ unit: "binary", maxLength: 7 }), fc.constantFrom("../x", "a/b", "a\\b"));
  fc.assert(
    fc.property(fc.array(name, { maxLength: 10 }), fc.constantFrom("", "\ufeff"), (names, mark) => {
      const description = read(mark + JSON.stringify(descriptionOf(names)));
      expect(description).toEqual(descriptionOf(names));
      expect(new Set(description.slots.map(({ file }) => basename(file))).size).toBe(names.length);
    }),
    RUNS,
  );
});

it("reads a description with any value anywhere, or refuses it, and names no file elsewhere", async () => {
  const read = reader();
  const value = fc.oneof(
    fc.jsonValue({ maxDepth: 2 }),
    fc.constantFrom("../01.dspipreset", "/01.dspipreset", 0, 11, 1.5),
  );
  await fc.assert(
    fc.asyncProperty(fc.nat(24), value, (place, replacement) => {
      let at = 0;
      const text = JSON.stringify(descriptionOf(["a", "b"]), (_, own) =>
        at++ === place ? replacement : own,
      );
      return readsOrRefuses(() => {
        const description = read(text);
        for (const { slot, file } of description.slots) {
          expect([1, 2, 3, 4, 5, 6, 7, 8, 9, 10]).toContain(slot);
          expect(file).toBe(basename(file));
        }
        return description;
      });
    }),
    { ...RUNS, numRuns: 600 },
  );
});

it("reads a damaged description or refuses it, and never crashes", async () => {
  const read = reader();
  const text = JSON.stringify(descriptionOf(["a"]));
  const scrap = fc.oneof(fc.string({ maxLength: 3 }), fc.constantFrom("e999", "-", "null"));
  await fc.assert(
    fc.asyncProperty(fc.nat(text.length), fc.nat(3), scrap, (at, length, inserted) =>
      readsOrRefuses(() => read(text.slice(0, at) + inserted + text.slice(at + length))),
    ),
    { ...RUNS, numRuns: 600 },
  );
  for (const huge of [text.replace("-20", "-20e999"), text.replace(":5,", ":5e999,")])
    expect(() => read(huge)).toThrow("Cannot read");
});
