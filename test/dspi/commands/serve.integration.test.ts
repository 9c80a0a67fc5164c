import { once } from "node:events";
import { connect } from "node:net";
import { expect, it } from "vitest";
import { IdempotencyKeys } from "../../../src/dspi/http/idempotency.ts";
import { served } from "../http/served.ts";
import { dspiSandbox } from "../rig.ts";

it("answers each route with the design's statuses", async () => {
  const { call, put, control, metrics } = await served();
  expect(await put("vocal")).toMatchObject({
    status: 200,
    body: { outcome: "ok", preset: "vocal", source: "slot", attempts: 1 },
  });
  expect((await call("/api/presets")).body.active).toBe(2);
  expect((await call("/api/status")).body.active_name).toBe("vocal");
  await control("damage 3");
  const answers = [
    await call("/healthz"),
    await put("nothing"),
    await put("4"),
    await put("bass"),
    await call("/elsewhere"),
  ];
  expect(answers.map(({ status, body }) => `${status} ${body.outcome}`)).toEqual([
    "200 ok",
    "404 invalid",
    "422 invalid",
    "502 failed",
    "404 invalid",
  ]);
  expect([
    (await put("vocal", { body: "x" })).status,
    (await put("vocal", { body: "x".repeat(2000) })).status,
  ]).toEqual([400, 413]);
  expect(await metrics()).toMatch(
    /dspi_jobs_total\{outcome="failed"\} 1[\s\S]*dspi_wire_faults_total\{kind="bad_crc"\} 0/,
  );
});

it("echoes X-Request-Id, traces it at every layer, and replaces one that is not fit for a log", async () => {
  const { put, server } = await served();
  expect((await put("vocal", { headers: { "X-Request-Id": "abc-1" } })).headers.get("x-request-id")).toBe(
    "abc-1",
  );
  for (const step of ["http received", "queue queued", "serial written", "serial response", "http done"]) {
    await expect.poll(server.stderr).toContain(step.replace(" ", " request_id=abc-1 event="));
  }
  const { headers, body } = await put("bass", { headers: { "X-Request-Id": "a event=done" } });
  expect([headers.get("x-request-id"), body.request_id]).toEqual([
    expect.stringMatching(/^\w{8}$/),
    headers.get("x-request-id"),
  ]);
});

it("serves 50 pairs of curl beside shell commands, each answer true at some moment of its call", async () => {
  const { sandbox, url, dspi, events } = await served();
  await dspi("status");
  const put = async (name: string) => {
    const start = Date.now();
    const { json } = await sandbox.run(["curl", "-sf", "-XPUT", `${url}/api/presets/${name}`]);
    return { name, json, start, end: Date.now() };
  };
  // Starting a hundred programs holds up the simulator, which runs in this process, past the usual timeout.
  const shell = [dspi("presets", "--timeout=50s"), dspi("status", "--timeout=50s")];
  const calls = await Promise.all(Array.from({ length: 100 }, (_, i) => put(i % 2 ? "bass" : "vocal")));
  expect((await Promise.all(shell)).map(({ code }) => code)).toEqual([0, 0]);
  const loads = events("load");
  for (const { name, json, start, end } of calls) {
    expect(json).toMatchObject({ outcome: "ok", preset: name });
    expect(loads.some(({ slot, time }) => slot === json.slot && time >= start && time <= end)).toBe(true);
  }
  expect(loads.length).toBeLessThanOrEqual(20);
  expect(events("overlap", "damaged")).toEqual([]);
});

it("gives a repeated Idempotency-Key the first answer, also while that is still running", async () => {
  const { put, events, holdLink, queueReaches } = await served();
  const headers = { "Idempotency-Key": "k1" };
  const release = await holdLink();
  const early = [put("vocal", { headers }), put("vocal", { headers })];
  await queueReaches(1);
  expect((await put("bass", { headers })).status).toBe(422);
  await release();
  const answers = [...(await Promise.all(early)), await put("VOCAL", { headers })];
  expect(new Set(answers.map(({ body }) => JSON.stringify(body))).size).toBe(1);
  expect([answers[0].status, events("load").length]).toEqual([200, 1]);
  expect((await put("vocal", { headers: { "Idempotency-Key": "k".repeat(256) } })).status).toBe(422);
});

it("forgets the oldest keys beyond its bound", async () => {
  const keys = new IdempotencyKeys(2);
  const ran: string[] = [];
  for (const key of ["a", "b", "b", "c", "a"]) {
    await keys.once(key, "vocal", new AbortController().signal, async () => ({
      outcome: "ok",
      count: ran.push(key),
    }));
  }
  expect(ran).toEqual(["a", "b", "c", "a"]);
});

it("answers 429 when full, withdraws a caller that hangs up, and finishes the rest on SIGTERM", async () => {
  const { put, events, holdLink, queueReaches, server } = await served({}, { DSPI_QUEUE: "2" });
  const release = await holdLink();
  const hangUp = new AbortController();
  put("bass", { signal: hangUp.signal }).catch(() => {});
  const patient = put("vocal");
  await queueReaches(2);
  const refused = await put("flat");
  expect([refused.status, refused.headers.get("retry-after")]).toEqual([429, "1"]);
  hangUp.abort();
  await queueReaches(1);
  server.child.kill("SIGTERM");
  await release();
  expect([(await patient).status, (await server.finished).code]).toEqual([200, 0]);
  expect(events("load").map(({ slot }) => slot)).toEqual([2]);
});

it("rides out an unplug, a stopped owner and a killed one", async () => {
  const { put, call, control, dspi, killOwners, events } = await served();
  await put("vocal");
  await control("unplug");
  await expect.poll(async () => (await call("/healthz")).status).toBe(503);
  await control("plug");
  expect((await put("bass")).status).toBe(200);
  await dspi("owner", "stop");
  expect((await put("vocal")).status).toBe(200);
  await control("fault late,on=PRESET_LOAD,ms=300");
  const interrupted = put("bass");
  await expect.poll(() => events("fault")).toHaveLength(1);
  killOwners();
  expect((await interrupted).status).toBe(200);
});

it("does not take a step twice when the owner is killed in the middle of it", async () => {
  const { put, control, killOwners, events } = await served();
  await put("flat");
  await control("fault late,on=PRESET_LOAD,ms=300");
  const interrupted = put("next");
  await expect.poll(() => events("fault")).toHaveLength(1);
  killOwners();
  expect((await interrupted).body.outcome).toBe("uncertain");
  await expect.poll(() => events("load").map(({ slot }) => slot)).toEqual([1, 2]);
});

it("refuses a foreign Host or Origin on loopback", async () => {
  const { curlStatus, url, events } = await served();
  const withHeader = (header: string) => curlStatus("-XPUT", "-H", header, `${url}/api/presets/vocal`);
  for (const header of [
    "Host: evil.example",
    "Host: localhost.evil.example",
    "Origin: https://evil.example",
    "Origin: null",
  ]) {
    expect(await withHeader(header), header).toBe("403");
  }
  expect(events("load")).toEqual([]);
  expect(await withHeader("Origin: http://localhost:3000")).toBe("200");
});

it("needs a token beyond loopback, and then wants it on every route", async () => {
  const refused = await dspiSandbox().dspi("serve", "--port=sim", "--listen=0.0.0.0:0");
  expect([refused.code, refused.stderr]).toEqual([1, expect.stringContaining("DSPI_TOKEN")]);
  const { put, call, server } = await served({}, { DSPI_TOKEN: "s3cret" });
  expect(await call("/metrics")).toMatchObject({ status: 401, body: { outcome: "invalid" } });
  expect((await put("vocal", { headers: { Authorization: "Bearer wrong" } })).status).toBe(401);
  expect((await put("vocal", { headers: { Authorization: "Bearer s3cret" } })).status).toBe(200);
  expect(server.stdout() + server.stderr()).not.toContain("s3cret");
});

it("never takes a name for a path", async () => {
  const { sandbox, put, events } = await served();
  const outside = sandbox.write(".config/dspi/secret.txt", "Filter 1: ON PK Fc 100 Hz Gain -3 dB Q 1\n");
  sandbox.write(".config/dspi/presets/inside.txt", "Filter 1: ON PK Fc 200 Hz Gain -3 dB Q 1\n");
  for (const name of [
    "../secret",
    "../secret.txt",
    "file:../secret",
    outside,
    `file:${outside}`,
    "..\\secret",
    "secret\0",
  ]) {
    expect((await put(encodeURIComponent(name))).body.outcome, name).toBe("invalid");
  }
  expect(events("request").filter(({ type }) => type === "set")).toEqual([]);
});

it("ends on SIGTERM while callers hold connections with no whole request", async () => {
  const { url, call, server, sandbox } = await served();
  const put = "PUT /api/presets/vocal HTTP/1.1\r\nHost: localhost\r\n";
  for (const text of ["", put, `${put}Content-Length: 2\r\n\r\n{`]) {
    const socket = connect(Number(new URL(url).port), "127.0.0.1").on("error", () => {});
    sandbox.defer(() => socket.destroy());
    await once(socket, "connect");
    socket.write(text);
  }
  await call("/healthz");
  server.child.kill("SIGTERM");
  const { code, stderr } = await server.finished;
  expect([code, stderr]).toEqual([0, expect.not.stringMatching(/^\s+at /m)]);
});

it("answers 1,000 PUTs at once with only 200 and 429, though it falls behind the owner", async () => {
  const { put, server, holdLink, dspi, control } = await served({}, { DSPI_QUEUE: "900" });
  const depth = async () => (await dspi("owner", "status", "--json")).json.queue_depth;
  await holdLink();
  const answers = Array.from({ length: 1000 }, (_, index) => put(index % 2 ? "vocal" : "bass"));
  await expect.poll(depth).toBe(900);
  // The owner's notices that it has begun each request then fill the socket to the server.
  server.child.kill("SIGSTOP");
  await control("heal");
  await expect.poll(depth).toBeLessThan(900);
  server.child.kill("SIGCONT");
  const statuses = new Set((await Promise.all(answers)).map(({ status }) => status));
  statuses.delete(429);
  expect([...statuses]).toEqual([200]);
});

it("applies a preset's volumes only with ?volumes=1, which an Idempotency-Key tells apart", async () => {
  const { put, sandbox, dspi, memory } = await served();
  const volume = () => memory.live.readFloatLE(4748);
  await dspi("set", "volume", "-10");
  sandbox.write(".config/dspi/presets/.keep", "");
  await dspi("export", sandbox.path(".config/dspi/presets/loud.dspipreset"));
  await dspi("set", "volume", "-40");
  const headers = { "Idempotency-Key": "k" };
  expect([(await put("loud?volumes=false", { headers })).status, volume()]).toEqual([200, -40]);
  expect([(await put("loud?volumes=1", { headers })).status, volume()]).toEqual([422, -40]);
  for (const query of ["volumes", "volumes=yes", "volumes=0&volumes=1"])
    expect((await put(`loud?${query}`)).status).toBe(400);
  expect([(await put("loud?volumes=1")).status, volume()]).toEqual([200, -10]);
});
