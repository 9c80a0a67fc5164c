import { readdirSync, rmSync } from "node:fs";
import fc from "fast-check";
import { expect, it } from "vitest";
import type { PastChange } from "../../../src/dspi/device/settings/undo-log.ts";
import { resolvePort } from "../../../src/dspi/owner/port.ts";
import { UndoFile } from "../../../src/dspi/owner/server/undo-file.ts";
import { Sandbox } from "../../support/sandbox.ts";
import { setEnvForTest } from "../rig.ts";

it("leaves the next owner the last log written, in one file, as logs grow, shrink and are cleaned away", async () => {
  const sandbox = new Sandbox();
  setEnvForTest("DSPI_LOCK_DIR", sandbox.home);
  const port = await resolvePort("sim");
  let log = new UndoFile(port);
  const before = fc.constantFrom("nothing", "nothing", "a new owner", "a cleaner");
  fc.assert(
    fc.property(fc.nat(3000), before, (length, event) => {
      if (event === "a new owner") log = new UndoFile(port);
      if (event === "a cleaner") for (const name of readdirSync(sandbox.home)) rmSync(sandbox.path(name));
      const changes: PastChange[] = [
        { label: "é".repeat(length), time: "", serial: "", slot: 1, volume: 0, settings: [] },
      ];
      log.write(changes);
      expect([log.read(), new UndoFile(port).read()]).toEqual([changes, changes]);
      expect(readdirSync(sandbox.home)).toHaveLength(1);
    }),
    { seed: 1 },
  );
});
