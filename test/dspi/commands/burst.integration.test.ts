import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { timelineOf } from "../../../src/dspi/burst/timeline.ts";
import { listen } from "../../support/daemon.ts";
import { ROOT } from "../../support/sandbox.ts";
import { refusingPort } from "../../support/test-servers.ts";
import { DIALECTS, dspiSandbox, rig } from "../rig.ts";

it("only reads by default, and logs each request under its own ID", async () => {
  const { dspi, sandbox, events } = await rig({ paced: false });
  const { json } = await dspi("burst", "--count=300", "--rounds=2", "--log=burst.log", "--json");
  expect(json).toMatchObject({ outcome: "ok", requests: 600, outcomes: { ok: 600 }, mismatched: 0 });
  expect(json.latency_ms.p99).toBeGreaterThanOrEqual(json.latency_ms.p50);
  expect(json.histogram.reduce((sum: number, { count }: any) => sum + count, 0)).toBe(600);
  const log = readFileSync(sandbox.path("burst.log"), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(new Set(log.map(({ request_id }) => request_id)).size).toBe(600);
  expect(log.every(({ start, end, outcome }) => start <= end && outcome === "ok")).toBe(true);
  expect(events("flash", "overlap", "damaged")).toEqual([]);
});

it("fails on a wrong answer", async () => {
  const { dspi } = await rig({ faults: [{ kind: "ignored", on: "PRESET_NAME", after: 11 }] });
  const result = await dspi("burst", "--json");
  expect([result.code, result.json.mismatched]).toEqual([3, 1]);
});

describe.each(DIALECTS)("on %s firmware", (dialect) => {
  it("applies each preset without merging, then puts back the slot and its unsaved edits", async () => {
    const { dspi, control, memory, events } = await rig({ dialect, baud: 921_600 });
    await control("volume -17.5");
    const before = Buffer.from(memory.live);
    expect((await dspi("burst", "vocal", "3", "--count=4", "--json")).json).toMatchObject({
      outcome: "ok",
      mismatched: 0,
    });
    expect(events("load").map(({ slot }) => slot)).toEqual([2, 3, 2, 3, 1]);
    expect(memory.live.equals(before)).toBe(true);
  });

  it.each([
    [["--unsafe"], "overlap"],
    [["--unsafe", "--split"], "damaged"],
    [["--unsafe", "vocal", "bass"], "overlap"],
  ] as const)("reproduces the race with %j on the wire, and harms nobody else", async (args, seen) => {
    const { dspi, events, memory } = await rig({ dialect, baud: 921_600 });
    const [raced, ...others] = await Promise.all([
      dspi("burst", ...args),
      dspi("presets", "--json"),
      dspi("presets", "--json"),
    ]);
    expect(raced.code).toBe(3);
    expect(raced.stdout).toMatch(/The first collision[\s\S]*#1 asks[\s\S]*#2 asks[\s\S]*(goes to|gives up)/);
    expect(events(seen).length).toBeGreaterThan(0);
    for (const { json } of others)
      expect(json.slots.slice(0, 3).map(({ name }: any) => name)).toEqual(["flat", "vocal", "bass"]);
    expect((await dspi("burst")).code).toBe(0);
    expect([memory.active, events("hazard")]).toEqual([0, []]);
  });
});

it("shows whose pieces met when the device answers nobody", () => {
  const callers = [0, 1, 2];
  const results = callers.map((n) => ({ id: `r-${n + 1}`, asked: "a name", outcome: "timeout" }));
  const writes = callers.map((caller) => ({ at: 0, kind: "write", caller, hex: "a5" }));
  const timeouts = callers.map((caller) => ({ at: 500, kind: "timeout", caller }));
  const { labels, others } = timelineOf({ results, events: [...writes, ...writes, ...timeouts] } as any);
  expect({ labels, others }).toEqual({ labels: ["#1", "#2"], others: 1 });
});

it("finds no race with one caller at a time, and compares both ways", async () => {
  const { dspi } = await rig();
  expect((await dspi("burst", "--unsafe", "--concurrency=1", "--json")).json).toMatchObject({
    outcome: "ok",
    mismatched: 0,
  });
  const { safe, unsafe } = (await dspi("burst", "--compare", "--json")).json;
  expect([safe.mismatched, unsafe.mismatched > 0]).toEqual([0, true]);
});

it("lets other clients in during a long race, and still fires each request once", async () => {
  const { dspi, start, events, sandbox } = await rig();
  const race = start(["burst", "--unsafe", "--count=900", "--concurrency=1", "--log=log", "--json"]);
  await expect.poll(() => events("request").length).toBeGreaterThan(20);
  expect((await dspi("status")).code).toBe(0);
  expect(events("request").length).toBeLessThan(900);
  expect((await race.finished).json).toMatchObject({ outcomes: { ok: 900 }, mismatched: 0 });
  expect(new Set(readFileSync(sandbox.path("log"), "utf8").match(/"request_id":"[^"]+"/g)).size).toBe(900);
});

it("ends a long race when the cable is pulled", async () => {
  const { dspi } = await rig({ faults: [{ kind: "unplug", on: "PRESET_NAME", after: 20, ms: Infinity }] });
  const { json } = await dspi("burst", "--unsafe", "--count=1000", "--concurrency=1", "--json");
  expect(json.outcome).toBe("disconnected");
});

it.runIf(process.platform === "linux")("finishes and reports when the log's disk is full", async () => {
  const { dspi } = await rig({ paced: false });
  expect((await dspi("burst", "--count=1000", "--log=/dev/full", "--json")).json).toMatchObject({
    outcome: "failed",
    message: expect.stringContaining("Cannot write the log"),
    outcomes: { ok: 1000 },
  });
});

it("puts the state back after Ctrl-C", async () => {
  const { start, events, memory } = await rig({ baud: 921_600 });
  const burst = start(["burst", "vocal", "bass", "--count=40"]);
  await expect.poll(() => events("load").length).toBeGreaterThan(0);
  burst.child.kill("SIGINT");
  expect([(await burst.finished).code, memory.active]).toEqual([130, 0]);
  expect(events("load").length).toBeLessThan(40);
});

it("refuses, before any load, what it could not do safely", async () => {
  const { dspi, control, events, memory } = await rig({ baud: 921_600 });
  expect((await dspi("burst", "vocal", "--count=51")).stderr).toContain("--yes");
  expect((await dspi("burst", "vocal", "nothing")).code).toBe(1);
  expect((await dspi("burst", "--unsafe", "4")).code).toBe(1);
  expect((await dspi("burst", "--unsafe", "--count=1001")).code).toBe(1);
  expect((await dspi("burst", "--count=5000001", "--rounds=2")).stderr).toContain("at most 10000000");
  expect((await dspi("burst", `--url=http://127.0.0.1:${await refusingPort()}`)).stderr).toContain(
    "needs presets",
  );
  expect(events("load")).toEqual([]);
  await control("load 7");
  await expect.poll(() => memory.active).toBe(6);
  expect((await dspi("burst", "vocal")).stderr).toContain("active slot (7) is empty");
});

describe("--url", () => {
  it("passes our own backend, and fails the racy one", async () => {
    const { dspi, serve, sandbox, port } = await rig();
    const { url } = await serve();
    expect((await dspi("burst", "vocal", "bass", "--url", url, "--json")).json.outcomes).toEqual({ ok: 20 });
    await dspi("owner", "stop");
    const racy = sandbox.start(["node", join(ROOT, "contrib/examples/racy-backend.js"), port, "0"]);
    await expect.poll(racy.stdout).toContain("http");
    expect((await dspi("burst", "vocal", "bass", "--url", racy.stdout().trim())).code).toBe(3);
  });

  it("fills in a backend's own method, path and body, with each name as text", async () => {
    const { dspi, sandbox } = dspiSandbox();
    const seen: string[] = [];
    const server = createServer(async (request, response) => {
      seen.push(`${request.method} ${request.url} ${Buffer.concat(await request.toArray())}`);
      response.end();
    });
    const port = await listen(server);
    sandbox.defer(() => server.close());
    const base = `http://127.0.0.1:${port}`;
    const burst = (...args: string[]) => dspi("burst", 'a/"$&"', "--count=1", ...args);
    expect((await burst("--method=post", `--url=${base}/eq/{preset}/load?name={preset}`)).code).toBe(0);
    expect((await burst("--method=PATCH", `--url=${base}/dsp`, '--body={"eq":"{preset}"}')).code).toBe(0);
    expect((await burst(`--url=${base}/{slot}`)).stderr).toContain("{slot} stands for nothing");
    expect((await burst(`--url=${base}/dsp`, "--body={}")).stderr).toContain("where the preset goes");
    expect((await burst("--method=POST")).stderr).toContain("go with --url");
    expect(seen).toEqual([
      "POST /eq/a%2F%22%24%26%22/load?name=a%2F%22%24%26%22 ",
      'PATCH /dsp {"eq":"a/\\"$&\\""}',
    ]);
  });

  it("stops at Ctrl-C although the backend never answers", async () => {
    const { start, sandbox } = dspiSandbox();
    const server = createServer();
    const port = await listen(server);
    sandbox.defer(() => server.close().closeAllConnections());
    const burst = start(["burst", "vocal", `--url=http://127.0.0.1:${port}`, "--json"]);
    await once(server, "request");
    burst.child.kill("SIGINT");
    expect((await burst.finished).json).toMatchObject({ outcome: "cancelled", outcomes: { uncertain: 20 } });
  });

  it("counts answers that name another preset, and a backend that is down", async () => {
    const { dspi, sandbox } = dspiSandbox();
    const server = createServer((_, response) => response.end('{"preset":"bass"}'));
    const port = await listen(server);
    sandbox.defer(() => server.close());
    const burst = async (to: number) =>
      (await dspi("burst", "vocal", "bass", `--url=http://127.0.0.1:${to}`, "--json")).json;
    expect(await burst(port)).toMatchObject({ outcome: "failed", mismatched: 10 });
    expect((await burst(await refusingPort())).outcomes).toEqual({ unreachable: 20 });
  });
});
