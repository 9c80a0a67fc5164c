import { expect, it } from "vitest";
import { WIRING } from "../../../src/dspi/protocol/settings/wiring.ts";

// The simulator decodes these SETs with the table that makes them, so only literal values can check the table.
it.each([
  ["output.5.pin", 11, "get 7c 0b02 ", "set 411 0002 0b"],
  ["output.5.type", 1, "get c0 0102 ", "set 410 0002 01"],
  ["i2s.slave-bck-pin", 26, "get c2 011a ", "set c10 0001 1a"],
  ["spdif.4.pin", 22, "get e4 0316 ", "set 322 0003 16"],
  ["i2s.clock", 1, "set 88 0000 01", "set c12 0000 01"],
  ["i2s.input.rate", 96_000, "set ed 0000 00770100", "set 332 0000 00770100"],
  ["adat.input.pin", 255, "get 6a 00ff ", "set 341 0000 ff"],
  ["adat.input.enabled", true, "get 68 0001 ", "set 340 0000 01"],
])("sets %s to %s in both dialects", (name, value, ...requests) => {
  const wire = WIRING.find((candidate) => candidate.name === name)!;
  const sent = (["flat", "paged"] as const)
    .flatMap((dialect) => wire.calls(dialect, Buffer.of(wire.meanings.indexOf(value))))
    .map((call) =>
      [
        call.type,
        call.code.toString(16),
        call.value.toString(16).padStart(4, "0"),
        call.payload.toString("hex"),
      ].join(" "),
    );
  expect(sent).toEqual(requests);
});
