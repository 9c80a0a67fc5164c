// Programs that import the built package by its name.
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { ROOT } from "../../support/sandbox.ts";
import { contents, QUEUE, Rig } from "../rig.ts";

const EXAMPLE = join(ROOT, "contrib/examples/capture.js");

/** Runs a program that prints one JSON value, and must then end by itself. */
async function runProgram(rig: Rig, source: string) {
  mkdirSync(rig.path("node_modules"));
  symlinkSync(ROOT, rig.path("node_modules/dspi-optocam"));
  const prelude = `const optocam = await import("dspi-optocam/optocam");
    const print = (value) => console.log(JSON.stringify(value));`;
  const { stdout, stderr, code } = await rig.run([process.execPath, rig.write("main.mjs", prelude + source)]);
  expect({ stderr, code }).toEqual({ stderr: "", code: 0 });
  return JSON.parse(stdout);
}

it("the example stores its photos, and keeps them queued while the store is away", async () => {
  const rig = await Rig.withRedis();
  const away = await rig.run([process.execPath, EXAMPLE, rig.folder, rig.path("unmounted")]);
  expect(away.stdout).toMatch(/^Out of range/);
  expect(await rig.db.xlen(QUEUE)).toBe(3);
  const back = await rig.run([process.execPath, EXAMPLE, rig.folder, rig.store]);
  expect(back.stdout).toBe("3 stored, 0 waiting\n");
  await rig.expectAllStored();
});

it("gives the commands' objects, by the settings file, and leaves its host as it was", async () => {
  const rig = await Rig.withRedis();
  const [first] = rig.photos(3);
  rig.write(".config/optocam/env", `OPTOCAM_TO=${rig.store}\nOPTOCAM_REDIS=${rig.redis.socket}\n`);
  for (const name of ["OPTOCAM_TO", "OPTOCAM_REDIS"]) delete rig.env[name];
  const { before, after, queued, synced } = await runProgram(
    rig,
    `const [v8, os] = [await import("node:v8"), await import("node:os")];
    const host = () => ({
      listeners: process.eventNames().map((name) => [String(name), process.listenerCount(name)]),
      env: { ...process.env }, priority: os.getPriority(), flags: v8.cachedDataVersionTag(), exit: process.exitCode,
    });
    const before = host();
    const queued = await optocam.enqueue(${JSON.stringify(first)});
    let after;
    const synced = await optocam.sync({ onEvent: (_, event) => event === "uploaded" && (after = host()) });
    print({ before, after, queued, synced });`,
  );
  expect(after).toEqual(before);
  expect(before.env).not.toHaveProperty("OPTOCAM_TO");
  expect(queued).toMatchObject({ outcome: "ok", queued: 1 });
  expect(synced).toMatchObject({ outcome: "ok", queued: 2, uploaded: 3 });
  expect(Object.keys(synced)).toEqual(Object.keys(await rig.json("sync")));
  await rig.expectAllStored();
});

it("throws a Failure for bad options, and for a second worker in one program", async () => {
  const rig = await Rig.withRedis();
  rig.photos(1);
  const outcomes = await runProgram(
    rig,
    `const outcome = (call) => call.then((result) => result.outcome, (error) => error instanceof optocam.Failure && error.outcome);
    print([
      await outcome(optocam.sync({ concurrency: 0 })),
      await outcome(optocam.sync({ maxTime: "10m" })),
      await outcome(optocam.enqueue("missing.jpg")),
      await outcome(optocam.work({})),
      await outcome(optocam.sync({ signal: AbortSignal.abort() })),
      ...(await Promise.all([optocam.sync(), optocam.sync()].map(outcome))),
    ]);`,
  );
  expect(outcomes).toEqual(["invalid", "invalid", "invalid", "invalid", "cancelled", "ok", "busy"]);
});

it("works until its signal aborts", async () => {
  const rig = await Rig.withRedis();
  rig.photos(1);
  const result = await runProgram(
    rig,
    `const stop = new AbortController();
    print(await optocam.work({ signal: stop.signal, onEvent: (_, event) => event === "uploaded" && stop.abort() }));`,
  );
  expect(result).toMatchObject({ outcome: "ok", uploaded: 1 });
  expect(rig.stored()).toEqual(contents(rig.folder));
});
