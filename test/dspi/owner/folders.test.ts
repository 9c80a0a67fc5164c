import { mkdirSync, readdirSync, statSync } from "node:fs";
import { expect, it, onTestFinished, vi } from "vitest";
import { resolvePort } from "../../../src/dspi/owner/port.ts";
import { claimPort } from "../../../src/dspi/owner/server/election.ts";
import { dspiSandbox } from "../rig.ts";

const statusWith = async (env: Record<string, string>, { start } = dspiSandbox()) =>
  (await start(["status", "--port=sim", "--id=mine", "--json"], { env }).finished).json;

it("refuses a relative lock folder", async () => {
  expect(await statusWith({ DSPI_LOCK_DIR: "locks" })).toMatchObject({
    outcome: "invalid",
    message: expect.stringContaining("DSPI_LOCK_DIR"),
  });
});

it("refuses a lock folder too long for a socket, and leaves nothing in it", async () => {
  const box = dspiSandbox();
  const folder = `${box.sandbox.home}/`.padEnd(90, "x");
  mkdirSync(folder);
  expect((await statusWith({ DSPI_LOCK_DIR: folder }, box)).message).toContain("too long");
  expect(readdirSync(folder)).toEqual([]);
});

it("ignores a relative XDG_STATE_HOME, so that the owner and its clients find one log", async () => {
  const box = dspiSandbox();
  await statusWith({ XDG_STATE_HOME: "dev/null/state" }, box);
  await box.dspi("owner", "stop", "--port=sim");
  expect((await box.dspi("trace", "mine")).code).toBe(0);
});

it("refuses to simulate a device whose changes could not be kept", async () => {
  expect(await statusWith({ XDG_STATE_HOME: "/dev/null/state" })).toMatchObject({
    outcome: "unreachable",
    hint: expect.stringContaining("XDG_STATE_HOME"),
  });
});

it("keeps its sockets fresh, so that a cleaner of old files leaves them", async () => {
  const { sandbox } = dspiSandbox();
  vi.stubEnv("DSPI_LOCK_DIR", sandbox.path("locks")).useFakeTimers({ toFake: ["setInterval", "Date"] });
  onTestFinished(() => void vi.useRealTimers().unstubAllEnvs());
  const ownership = (await claimPort(await resolvePort("sim")))!;
  sandbox.defer(() => ownership.release());
  ownership.open((socket) => socket.destroy());
  vi.advanceTimersByTime(30 * 24 * 3_600_000);
  const ageInHours = (name: string) =>
    (Date.now() - statSync(sandbox.path("locks", name)).mtimeMs) / 3_600_000;
  expect(readdirSync(sandbox.path("locks")).map((name) => ageInHours(name) < 2)).toEqual([true, true]);
});
