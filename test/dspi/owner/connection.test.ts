import { execFileSync } from "node:child_process";
import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, it, onTestFinished, vi } from "vitest";
import { Connection } from "../../../src/dspi/owner/connection.ts";
import { resolvePort } from "../../../src/dspi/owner/port.ts";
import { rig } from "../rig.ts";

it("does not call a change unbegun when a failed write has discarded the owner's last words", async () => {
  const { dspi, port, sandbox, owners } = await rig();
  await dspi("status");
  vi.stubEnv("DSPI_LOCK_DIR", sandbox.env.DSPI_LOCK_DIR);
  onTestFinished(() => void vi.unstubAllEnvs());
  const connection = (await Connection.find(await resolvePort(port)))!;
  const apply = (id: string) =>
    connection
      .ask({
        type: "job",
        kind: "applySlot",
        input: { selector: 2 },
        id,
        origin: "cli",
        receivedAt: Date.now(),
        priority: "normal",
        waitMs: 9000,
      })
      .catch(({ outcome }) => outcome);
  const begun = apply("begun");
  await nextTurn();
  // All in one turn, so that nothing is read between the owner's death and the next write.
  const untilBegun =
    'until grep -q "begun event=started" "$0"; do sleep 0.01; done; kill -9 $1; until ! ps -o stat= -p $1 | grep -qv Z; do sleep 0.01; done';
  execFileSync("sh", ["-c", untilBegun, sandbox.path(".local/state/dspi/trace.log"), `${owners()[0]}`]);
  const unsent = apply("unsent");
  (connection as any).channel.flush();
  expect([await begun, await unsent]).toEqual(["uncertain", "disconnected"]);
});
