// Programs that import the built package, as a user's would.
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { ROOT } from "../../support/sandbox.ts";
import { rig } from "../rig.ts";

async function installed() {
  const bench = await rig({ audio: false });
  const { sandbox } = bench;
  mkdirSync(sandbox.path("node_modules"));
  symlinkSync(ROOT, sandbox.path("node_modules/dspi-optocam"));
  /** Runs `body` as a program, and gives what it returns. */
  const program = async (body: string) => {
    const source = `import { execFileSync } from "node:child_process";
      import { connect, Failure } from "dspi-optocam/dspi";
      const failure = (call) => call.then(() => "ok", (error) => error instanceof Failure && error.toJSON());
      const command = (...args) => JSON.parse(execFileSync("dspi", [...args, "--json"]));
      console.log(JSON.stringify(await (async () => { ${body} })()));`;
    const { code, stderr, stdout } = await sandbox.run(["node", sandbox.write("program.mjs", source)]);
    expect([code, stderr]).toEqual([0, ""]);
    return JSON.parse(stdout);
  };
  return { ...bench, program };
}

it("gives the objects that the commands print", async () => {
  const { program, sandbox } = await installed();
  sandbox.write(".config/dspi/presets/room.txt", "Filter 1: ON PK Fc 100 Hz Gain -3 dB Q 1\n");
  const pairs = await program(`const dspi = await connect();
    await dspi.set({ volume: -9 });
    return [
      [await dspi.status(), command("status")],
      [await dspi.presets(), command("presets")],
      [await dspi.startup(), command("startup")],
      [await dspi.get("volume"), command("get", "volume")],
      [await dspi.get("mute", "output.1"), command("get", "mute", "output.1")],
      [await dspi.set({ mute: true }, { dryRun: true }), command("set", "mute", "on", "-n")],
      [await dspi.undo({ dryRun: true }), command("undo", "-n")],
      [await dspi.diff("room"), command("diff", "room")],
      [await dspi.apply(2, { dryRun: true }), command("apply", "2", "-n")],
    ];`);
  for (const [ours, commands] of pairs)
    expect(ours).toEqual({ ...commands, request_id: expect.any(String), ms: expect.any(Number) });
});

it("accepts in set the values that get gives, and changes slots only with consent", async () => {
  const { program, memory } = await installed();
  const results = await program(`const dspi = await connect();
    await dspi.apply("vocal");
    const { settings } = await dspi.get();
    const known = Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== "unset"));
    return {
      again: await dspi.set(known).then(async () => JSON.stringify((await dspi.get()).settings) === JSON.stringify(settings)),
      saved: await dspi.save(4, { name: "night" }),
      renamed: await dspi.rename("night", "late"),
      refused: await failure(dspi.delete("bass")),
      deleted: await dspi.delete("bass", { yes: true }),
      exported: JSON.parse((await dspi.export()).text).meta.name,
      meters: await dspi.meters(),
    };`);
  expect(results).toMatchObject({
    again: true,
    saved: { slot: 4 },
    renamed: { name: "late" },
    refused: { outcome: "invalid", reason: "needs_consent" },
    deleted: { slot: 3 },
    exported: "late",
    meters: { cpu_percent: [35, 10] },
  });
  expect(memory.slots.slice(0, 4).map(Boolean)).toEqual([true, true, false, true]);
});

it("throws a Failure for bad arguments, and writes nothing", async () => {
  const { program, events, sandbox } = await installed();
  const preset = JSON.stringify(sandbox.write("eq.txt", "Preamp: -3 dB"));
  const outcomes = await program(`const dspi = await connect();
    const closed = await connect();
    await closed.close();
    return (await Promise.all([
      connect({ port: "/no/such/port" }), connect("sim"), connect({ baud: "fast" }), connect({ wait: -1 }),
      dspi.apply(), dspi.apply(${preset}, { namesOnly: true }), dspi.get({}), dspi.set(), dspi.set({}),
      dspi.set({ volume: null }), dspi.set({ volume: NaN }), dspi.set({ "input.1.name": "a", volum: 1 }),
      dspi.set({ "volume=-3": "mute=on" }), dspi.rename(1), dspi.withOptions({ id: "a\\nb" }).status(), closed.status(),
    ].map(failure))).map(({ outcome }) => outcome);`);
  expect(outcomes).toEqual(["unreachable", ...Array(15).fill("invalid")]);
  expect(events("request").filter(({ type }) => type === "set")).toEqual([]);
});

it("runs its program once, leaves the process as it was, and lets it end without close", async () => {
  const { program, sandbox } = await installed();
  const listeners = await program(`(await import("node:fs")).appendFileSync("runs", "x");
    await (await connect()).apply("vocal");
    return process.eventNames().filter((name) => /^(SIG|uncaught|unhandled)/.test(String(name)));`);
  expect([listeners, readFileSync(sandbox.path("runs"), "utf8")]).toEqual([[], "x"]);
});

it("outlives a stopped owner and a killed one, and finishes its calls before it closes", async () => {
  const { program, events } = await installed();
  const outcomes = await program(`const dspi = await connect();
    command("owner", "stop");
    const afterStop = await dspi.apply("vocal");
    process.kill(command("owner", "status").pid, "SIGKILL");
    const last = dspi.apply("bass");
    await dspi.close();
    return [afterStop.outcome, (await last).outcome];`);
  expect([outcomes, events("load").map(({ slot }) => slot)]).toEqual([
    ["ok", "ok"],
    [2, 3],
  ]);
});

it("traces a call under its ID, and withdraws one whose signal has aborted", async () => {
  const { program, events } = await installed();
  const { lines, withdrawn } = await program(`const dspi = await connect();
    const lines = [];
    await dspi.withOptions({ id: "mine", onTrace: (line) => lines.push(line) }).status();
    return { lines, withdrawn: await failure(dspi.withOptions({ signal: AbortSignal.abort() }).apply(2)) };`);
  expect(lines.join("\n")).toMatch(
    /library request_id=mine event=received.*serial request_id=mine.*event=done/s,
  );
  expect([withdrawn.outcome, events("load")]).toEqual(["cancelled", []]);
});

it("runs the example in its manual", async () => {
  const { sandbox } = await installed();
  const source = /```js\n(.*?)```/s.exec(readFileSync(join(ROOT, "docs/dspi-library.md"), "utf8"))![1];
  const { stdout, stderr } = await sandbox.run(["node", sandbox.write("manual.mjs", source)]);
  expect(stdout + stderr).toBe("-12\ninvalid not_found\n");
});

it("has an example backend that passes the burst which the racy one fails", async () => {
  const { sandbox, dspi, port, events, owners } = await installed();
  const backend = sandbox.start(["node", join(ROOT, "contrib/examples/dspi-backend.js"), port, "0"]);
  await expect.poll(backend.stdout).toContain("http");
  const url = /http\S+/.exec(backend.stdout())![0];
  const { json } = await dspi("burst", "vocal", "bass", "--count=20", `--url=${url}`, "--json");
  expect(json).toMatchObject({ outcome: "ok", outcomes: { ok: 20 }, mismatched: 0 });
  expect([events("overlap"), owners().length]).toEqual([[], 1]);
});
