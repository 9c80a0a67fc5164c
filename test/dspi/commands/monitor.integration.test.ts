import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { allCommands } from "../../../src/dspi/protocol/commands/catalog.ts";
import { DIALECTS, dspiSandbox, rig } from "../rig.ts";

const CHANGING = allCommands().flatMap(({ name, type, changes }) => (changes ? `${type} ${name}` : []));

it.each(DIALECTS)(
  "reports a series of faults on %s firmware, and the same again from its log",
  async (dialect) => {
    const { dspi, start, control, events } = await rig({ dialect, paced: false });
    await dspi("set", "source", "spdif");
    const earlier = events("request").length;
    const monitor = start(["monitor", "--json", "--interval=30ms", "--timeout=300"]);
    const after = async (line: string, words: string) => {
      await control(line);
      await expect.poll(monitor.stdout).toContain(words);
    };
    await after("", "started");
    await after("dropout cable 600000", "lock_lost");
    await after("heal", "lock_back");
    await after("volume -12", '"name":"volume","from":0,"to":-12');
    await after("fault corrupt", "bad_crc");
    await after("fault silent", "link_lost");
    await after("heal", "link_back");
    await after("restart", '"restart"');
    await after("load 2", '"name":"preset"');
    monitor.child.kill("SIGTERM");
    const { code, lines } = await monitor.finished;
    const { polls, ...summary } = lines.at(-1);
    expect([code, polls > 5]).toEqual([0, true]);
    expect(summary).toMatchObject({ outcome: "ok", event: "summary", incidents: [{ cause: "power" }] });
    expect(lines).toContainEqual(
      expect.objectContaining({ name: "spdif_lock_losses", by: 1, cause: "cable" }),
    );
    const lost = lines.filter(({ event }) => event === "link_lost");
    expect(lost).toHaveLength(1);
    expect(lost[0].frames.join("\n")).toMatch(
      /event=response .*bytes=a5[\s\S]*event=written[\s\S]*event=timeout/,
    );
    const sent = events("request").slice(earlier);
    expect(sent.filter(({ type, command }) => CHANGING.includes(`${type} ${command}`))).toEqual([]);

    expect((await dspi("monitor", "--from", "--json")).lines).toEqual([...lines.slice(0, -1), summary]);
    const polled = (await dspi("trace", "--json")).json.requests.filter(({ job }: any) => job === "sample");
    expect(polled.filter(({ wire_faults }: any) => wire_faults === 0)).toEqual([]);
    expect((await dspi("trace", "--failed", "--since=1h", "--json")).json.requests).toEqual(
      expect.arrayContaining(polled),
    );
    expect((await dspi("trace", "--failed", "--json")).json.requests).not.toContainEqual(
      expect.objectContaining({ result: "ok", wire_faults: 0 }),
    );
    expect(polled.map(({ request_id }: any) => request_id)).toContain(lost[0].request_id);
    expect((await dspi("trace", "--since=2999-01-01", "--json")).json.requests).toEqual([]);
  },
);

it("finds dropouts over USB, with health, doctor and monitor", async () => {
  const { dspi } = dspiSandbox();
  const port = "--port=sim:usb:dropout,rate=0.3";
  expect((await dspi("health", port, "--interval=50ms", "--check")).stdout).toMatch(
    /usb_gaps \+\d+.*the host/,
  );
  expect((await dspi("health", port, "--interval=50ms", "--check", "--json")).json).toMatchObject({
    outcome: "failed",
    source: "usb",
    sample_rate: 48_000,
  });
  expect((await dspi("doctor", port, "--json")).json.checks.at(-1)).toMatchObject({
    check: "audio",
    status: "failed",
  });
  expect((await dspi("monitor", port, "--interval=20ms", "--duration=200ms")).stdout).toMatch(
    /1 incident[\s\S]*host: /,
  );
});

it.each([
  ["meters", "unplug", "plug"],
  ["meters", "fault silent", "heal"],
  ["watch", "unplug", "plug"],
  ["watch", "fault silent", "heal"],
])("%s rides out '%s', and dates it", async (command, breaks, mends) => {
  const { start, control } = await rig({ notify: true });
  const running = start([command, "--json", "--timeout=200"]);
  await expect.poll(() => running.stdout() + running.stderr()).toMatch(/Watching|channels/);
  await control(breaks);
  await expect.poll(running.stdout).toContain("link_lost");
  await control(mends);
  await expect.poll(running.stdout).toContain("link_back");
  running.child.kill("SIGINT");
  const { code, lines } = await running.finished;
  expect([code, lines.filter(({ event }) => event)]).toMatchObject([
    0,
    [
      { event: "link_lost", ts: expect.any(String) },
      { event: "link_back", down_ms: expect.any(Number) },
    ],
  ]);
});

it("ends meters --count once an outage has outlasted --wait", async () => {
  const { dspi } = await rig({ faults: [{ kind: "silent", on: "LEVELS", after: 1 }] });
  expect((await dspi("meters", "--count=5", "--timeout=100", "--wait=300ms")).code).toBe(4);
});

it("writes a report with no token in it, even when the device is silent", async () => {
  const { dspi, sandbox, control } = await rig({ paced: false });
  sandbox.env.DSPI_TOKEN = "sesame-1234";
  await dspi("status", "--id=sesame-1234");
  await dspi("monitor", "--duration=0");
  const path = sandbox.path("report.json");
  expect((await dspi("report", path, "--json")).json).toMatchObject({ outcome: "ok", missing: [] });
  const text = readFileSync(path, "utf8");
  expect(text).not.toContain("sesame");
  expect(JSON.parse(text)).toMatchObject({
    versions: { node: process.version },
    status: { firmware: "1.1.7" },
    health: { counters: { usb_gaps: 0 } },
    settings: { "master-volume": -20 },
    monitor: { incident_count: 0 },
    traces: { recent: [{ request_id: "***", job: "status" }] },
  });
  expect((await dspi("report", path)).code).toBe(1);
  await control("fault silent");
  const { doctor, health } = JSON.parse((await dspi("report", "-", "--timeout=50")).stdout);
  expect([doctor.at(-1).status, health.outcome]).toEqual(["failed", "timeout"]);
});

it.each(DIALECTS)(
  "plays a tone on each output in turn, and stops it however it ends, on %s firmware",
  async (dialect) => {
    const { dspi, start, events, simulator, control } = await rig({ dialect, paced: false });
    const isPlaying = () => simulator.core.tone.isPlaying();
    expect((await dspi("tone", "--duration=100ms", "--json")).json).toMatchObject({ stopped_early: false });
    expect(events("tone")).toMatchObject([1, 2].map((mask) => ({ mask, level_db: -30, ms: 100 })));
    for (const args of [["--level=-6"], ["--duration=0"], ["3"], ["12"], ["1", "--invert=2"]])
      expect((await dspi("tone", ...args)).code).toBe(1);
    for (const ending of ["SIGINT", "SIGKILL", "owner"] as const) {
      const tone = start(["tone", "--duration=60s"]);
      await expect.poll(tone.stderr).toContain("Playing");
      expect(isPlaying()).toBe(true);
      if (ending === "owner") await dspi("owner", "stop");
      else tone.child.kill(ending);
      await expect.poll(isPlaying).toBe(false);
    }
    const tone = start(["tone", "1", "--duration=1s", "--json"]);
    await expect.poll(tone.stderr).toContain("Playing");
    await control("unplug");
    expect((await tone.finished).json.outcome).toBe("uncertain");
    await expect.poll(isPlaying).toBe(false);
    expect(events("hazard")).toEqual([]);
  },
);
