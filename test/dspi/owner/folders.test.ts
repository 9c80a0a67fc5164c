import { mkdirSync, readdirSync } from "node:fs";
import { expect, it } from "vitest";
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
