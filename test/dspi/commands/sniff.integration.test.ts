import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { attachedTo } from "../../../src/dspi/commands/shared/reconnect.ts";
import { offerPseudoTerminal } from "../../../src/dspi/link/serial/pseudo-terminal.ts";
import { OwnerClient } from "../../../src/dspi/owner/client/client.ts";
import { OwnerConnection } from "../../../src/dspi/owner/client/connection.ts";
import { resolvePort } from "../../../src/dspi/owner/port.ts";
import { ROOT, type Running } from "../../support/sandbox.ts";
import { DIALECTS, dspiSandbox, frame, rig, setEnvForTest } from "../rig.ts";

type Box = ReturnType<typeof dspiSandbox>;

async function sniffing({ start }: Box, ...args: string[]) {
  const sniff = start(["sniff", ...args]);
  await expect.poll(sniff.stderr).toContain("Ctrl-C ends it");
  return sniff;
}

async function stop({ child, finished }: Running) {
  child.kill("SIGINT");
  const result = await finished;
  expect(result.code).toBe(0);
  return { lines: result.lines, summary: JSON.parse(result.stderr.trim().split("\n").at(-1)!) };
}

/** The far end of a pseudo-terminal, with all that was written to it. */
async function farEnd({ sandbox }: Box, name: string) {
  const heard: Buffer[] = [];
  const wire = await offerPseudoTerminal(sandbox.path(name), {
    data: (bytes) => heard.push(bytes),
    lost: () => {},
  });
  sandbox.defer(() => wire.close());
  return { path: sandbox.path(name), wire, heard: () => Buffer.concat(heard) };
}

async function racyBackend({ sandbox }: Box, port: string) {
  const backend = sandbox.start(["node", join(ROOT, "contrib/examples/racy-backend.js"), port, "0"]);
  await expect.poll(backend.stdout).toContain("http://");
  return (name: string) => fetch(`${backend.stdout().trim()}/api/presets/${name}`, { method: "PUT" });
}

it.each(DIALECTS)("shows a %s apply, sends nothing, and saves what decodes the same", async (dialect) => {
  const box = await rig({ dialect });
  const sniff = await sniffing(box, "--json", "--save", "all.cap");
  expect((await box.dspi("owner", "status", "--json")).json.port_open).toBe(false);
  await box.dspi("apply", "vocal", "--id", "mine");
  const { lines, summary } = await stop(sniff);
  expect(lines.filter(({ command }) => command.includes("PRESET_LOAD"))).toMatchObject([
    { direction: "tx", kind: "request", request_id: "mine", arguments: { slot: 2 } },
    { direction: "rx", kind: "reply", request_id: "mine", status: "OK", latency_ms: expect.any(Number) },
  ]);
  expect(summary).toMatchObject({ faults: 0, requests: lines.length / 2 });
  const withoutLatency = (all: any[]) => all.map(({ latency_ms, ...rest }) => rest);
  expect(withoutLatency((await box.dspi("decode", "all.cap", "--json")).lines)).toEqual(
    withoutLatency(lines),
  );
});

it("has the last reply when it is stopped the moment that a job ends", async () => {
  const { dspi, sandbox } = await rig();
  await dspi("status");
  setEnvForTest("DSPI_LOCK_DIR", sandbox.env.DSPI_LOCK_DIR);
  const port = await resolvePort(sandbox.env.DSPI_PORT);
  const client = new OwnerClient({ port: port.name, baud: 0, anyBaud: true, linger: 30_000, wait: 30_000 });
  for (let round = 0; round < 10; round++) {
    const tap = (await OwnerConnection.find(port))!;
    let received = "";
    tap.onFeed = (item: any) => {
      if (item.direction === "rx") received += item.hex;
    };
    await tap.ask({ type: "subscribe", feed: "tap" });
    const attachment = attachedTo(tap, port, port.name);
    const { hex } = await client.run("readNameBytes", { index: 1, length: 32 }, { id: "last" });
    await attachment.close();
    expect(received).toMatch(new RegExp(`${hex}.{4}$`));
  }
  await client.disconnect();
});

it("filters by ID and command, and stops by count or time", async () => {
  const box = await rig();
  const sniff = await sniffing(box, "--json", "--id=two", "--command=preset_load", "--count=1");
  await box.dspi("apply", "vocal", "--id=one");
  await box.dspi("apply", "bass", "--id=two");
  expect((await sniff.finished).lines).toMatchObject([{ request_id: "two", arguments: { slot: 3 } }]);
  expect((await box.dspi("sniff", "--duration=50ms")).stdout).toContain("0 requests");
});

it("outlives its owner and an unplug", async () => {
  const box = await rig();
  const sniff = await sniffing(box, "--json");
  await box.dspi("owner", "stop");
  await expect.poll(sniff.stderr).toContain("Listening again");
  await box.control("unplug");
  await box.control("plug");
  await expect
    .poll(async () => (await box.dspi("status", "--id=after")) && sniff.stdout())
    .toContain('"request_id":"after"');
});

it.each(DIALECTS)("finds the race in another program, on %s firmware", async (dialect) => {
  const box = await rig({ dialect, baud: 9600 });
  await box.dspi("status");
  const sniff = await sniffing(box, "--proxy", "proxy", "--json", "--faults");
  const put = await racyBackend(box, box.sandbox.path("proxy"));
  expect([(await put("vocal")).status, box.memory.active, sniff.stdout()]).toEqual([200, 1, ""]);
  await Promise.all(["bass", "flat", "vocal"].map(put));
  const { lines, summary } = await stop(sniff);
  expect(lines[0]).toMatchObject({ kind: "request", finding: "overlap" });
  expect(summary.cause).toBe("race");
  expect(box.events("overlap")).not.toEqual([]);
});

it("points to --proxy when another program holds the port", async () => {
  const box = await rig();
  await racyBackend(box, box.port);
  const { code, stderr } = await box.dspi("sniff");
  expect([code, stderr]).toEqual([6, expect.stringMatching(/holds .*\n.*--proxy/)]);
});

it("passes any bytes through unchanged while nobody reads its output, and counts what it left out", async () => {
  const box = dspiSandbox();
  const device = await farEnd(box, "device");
  const sniff = await sniffing(box, "--port", device.path, "--proxy", "proxy", "--json");
  sniff.child.stdout!.pause();
  const program = box.sandbox.start(["socat", "-u", "OPEN:proxy,raw,echo=0", "CREATE:heard"]);
  const down = Buffer.concat([randomBytes(5000), Buffer.alloc(11 * 30_000, frame("probe"))]);
  const up = randomBytes(5000);
  box.sandbox.write("down", down);
  await box.sandbox.run(["socat", "-u", "OPEN:down", "OPEN:proxy,raw,echo=0"]);
  device.wire.write(up);
  await expect.poll(() => device.heard().equals(down)).toBe(true);
  await expect.poll(() => readFileSync(box.sandbox.path("heard")).equals(up)).toBe(true);
  program.child.kill();
  sniff.child.stdout!.resume();
  const { summary } = await stop(sniff);
  expect(summary.missed).toBeGreaterThan(0);
  expect(summary.bytes).toBe(down.length + up.length);
});

it("keeps the proxy's terminal through an unplug", async () => {
  const box = await rig();
  const sniff = await sniffing(box, "--proxy", "proxy");
  const put = await racyBackend(box, box.sandbox.path("proxy"));
  await box.control("unplug");
  await box.control("plug");
  await expect.poll(sniff.stderr).toContain("Listening again");
  expect((await put("bass")).status).toBe(200);
  expect((await box.dspi("sniff", "--proxy", box.port)).stderr).toContain("is the device itself");
});

it("listens on two adapters, works out which is which, and never writes", async () => {
  const box = dspiSandbox();
  const [a, b] = [await farEnd(box, "a"), await farEnd(box, "b")];
  const sniff = await sniffing(box, "--tap", a.path, b.path, "--json", "--count=2", "--save=tap.cap");
  b.wire.write(frame("probe"));
  await expect.poll(sniff.stdout).toContain("request");
  a.wire.write(frame("probe-reply-paged"));
  const expected = [{ direction: "tx" }, { direction: "rx", command: "SYS.PROTOCOL_INFO", status: "OK" }];
  expect((await sniff.finished).lines).toMatchObject(expected);
  expect((await box.dspi("decode", "tap.cap", "--json")).lines).toMatchObject(expected);
  expect(a.heard().length + b.heard().length).toBe(0);
  expect((await box.dspi("sniff", "--tap", a.path, a.path)).code).toBe(1);
});

it("outlasts an unplug that comes before any traffic", async () => {
  const box = await rig();
  const sniff = await sniffing(box, "--duration=2500ms");
  await box.control("unplug");
  expect(await sniff.finished).toMatchObject({ code: 0, stdout: expect.stringContaining("0 requests") });
});

it.each([
  ["the owner, with the port open", [], ["status"]],
  ["the owner, with the port closed", [], ["owner", "status"]],
  ["a proxy", ["--proxy", "proxy"], ["owner", "status"]],
])("counts an unplug as one fault and one gap in the capture, through %s", async (_, how, command) => {
  const box = await rig();
  const sniff = await sniffing(box, ...how, "--check", "--save=unplug.cap");
  await box.dspi(...command);
  await box.control("unplug");
  await expect.poll(sniff.stdout).toContain("The link to the device dropped.");
  await box.control("plug");
  sniff.child.kill("SIGINT");
  const { code, stdout } = await sniff.finished;
  expect([code, stdout.includes("No faults")]).toEqual([3, false]);
  expect(readFileSync(box.sandbox.path("unplug.cap"), "utf8").match(/ gap .*/g)).toEqual([
    " gap 0 disconnected",
  ]);
  expect((await box.dspi("decode", "unplug.cap", "--check", "--summary", "--json")).json).toMatchObject({
    outcome: "failed",
    findings: { disconnected: 1 },
    cause: "link",
  });
});

it("finds no fault in a port that the owner frees, or in an owner that is stopped", async () => {
  const box = await rig();
  const sniff = await sniffing(box, "--check", "--json");
  await box.dspi("status", "--linger=0");
  await expect.poll(async () => (await box.dspi("owner", "status", "--json")).json.port_open).toBe(false);
  await box.dspi("owner", "stop");
  expect((await stop(sniff)).summary.faults).toBe(0);
});
