// A new setting needs a role, which the compiler asks for, and a command name and an export key, which these do.
import { expect, it } from "vitest";
import { documentOf } from "../../../src/dspi/presets/formats/write-document.ts";
import { RP2350 } from "../../../src/dspi/protocol/chips.ts";
import { findCommand } from "../../../src/dspi/protocol/commands/catalog.ts";
import { readField, writeField } from "../../../src/dspi/protocol/settings/fields.ts";
import { ALL_PARAMETERS, PARAMETERS } from "../../../src/dspi/protocol/settings/parameters.ts";
import { addressesOf, recordIn } from "../../../src/dspi/protocol/settings/settings.ts";
import { factoryBlock } from "../../../src/dspi/sim/memory.ts";

it.each(ALL_PARAMETERS)(
  "$name has its commands in protocol/commands/names.ts, and only its SETs count as changes",
  ({ flatSet, flatGet, paged }) => {
    const requests = [
      { type: "set", code: flatSet },
      { type: "get", code: flatGet },
      { type: "set", code: paged },
      { type: "get", code: paged },
    ] as const;
    expect(requests.map((request) => findCommand(request)?.changes)).toEqual([true, false, true, false]);
  },
);

function exported(bulk: Buffer): string {
  const snapshot = { bulk: bulk.toString("hex"), active: 1, masterVolumeInPresets: false };
  return JSON.stringify({ ...documentOf(snapshot, { chip: "RP2350" } as any, ""), meta: null });
}

// The Consoles' format has no place for the mute.
it.each(ALL_PARAMETERS.filter((parameter) => parameter !== PARAMETERS.mute))(
  "$name has a key in an export, by presets/formats/document-keys.ts",
  (parameter) => {
    const bulk = factoryBlock("paged", RP2350);
    const record = recordIn(bulk, { parameter, address: addressesOf(parameter, RP2350)[0] });
    const unexported = parameter.fields.filter((field) => {
      const before = exported(bulk);
      // Only a Linkwitz transform, which is type 11, keeps its qp.
      const other = field.type === "flag" ? !readField(field, record) : 11;
      writeField(field, record, other);
      return exported(bulk) === before;
    });
    expect(unexported).toEqual([]);
  },
);
