import { execFileSync } from "node:child_process";
import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, it, onTestFinished } from "vitest";
import { OwnerConnection } from "../../../src/dspi/owner/client/connection.ts";
import { resolvePort } from "../../../src/dspi/owner/port.ts";
import { isAlive, rig, setEnvForTest } from "../rig.ts";

async function connected() {
  const bench = await rig();
  await bench.dspi("status");
  setEnvForTest("DSPI_LOCK_DIR", bench.sandbox.env.DSPI_LOCK_DIR);
  const connection = (await OwnerConnection.find(await resolvePort(bench.port)))!;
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
  return { ...bench, connection, apply };
}

it("does not report a change as never started when a failed write has discarded the owner's last messages", async () => {
  const { sandbox, owners, connection, apply } = await connected();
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

it("gets a stopping owner's last answer, though it writes before it has read that", async () => {
  const { owners, connection, apply, events } = await connected();
  const { socket, flush } = (connection as any).channel;
  // Unlike a pause, this leaves the answer with the kernel.
  socket._handle.readStop();
  const last = apply("last");
  await expect.poll(() => events("load")).toHaveLength(1);
  process.kill(connection.hello.pid, "SIGTERM");
  await expect.poll(owners).toEqual([]);
  const late = apply("late");
  flush();
  socket._handle?.readStart();
  expect([await last, await late]).toMatchObject([{ slot: 2 }, "disconnected"]);
});

it("does not keep a stopping owner alive by never hanging up", async () => {
  const { connection } = await connected();
  (connection as any).channel.socket.allowHalfOpen = true;
  onTestFinished(() => connection.close());
  process.kill(connection.hello.pid, "SIGTERM");
  await expect.poll(() => isAlive(connection.hello.pid)).toBe(false);
});
