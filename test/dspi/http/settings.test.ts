import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Validator } from "@seriousme/openapi-schema-validator";
import * as v from "valibot";
import { expect, it } from "vitest";
import { parse } from "yaml";
import { ROUTES } from "../../../src/dspi/http/routes.ts";
import { ANSWERS } from "../../../src/dspi/http/schemas.ts";
import { ROOT } from "../../support/sandbox.ts";
import { served } from "./served.ts";

const QUICK = { paced: false };

it("reads, changes and undoes settings, with the commands' objects", async () => {
  const { call, patch, dspi } = await served(QUICK);
  await patch({ volume: -20, mute: true });
  expect((await patch({ volume: "up 2", mute: false })).body.changes).toEqual(
    expect.arrayContaining([
      { setting: "volume", from: -20, to: -18 },
      { setting: "mute", from: true, to: false },
    ]),
  );
  const { request_id: _, ms: __, ...printed } = (await dspi("get", "volume", "--json")).json;
  expect((await call("/api/settings/volume")).body).toMatchObject({ ...printed, value: -18 });
  expect((await patch({ volume: -1 }, {}, "?dry_run=1")).body).toMatchObject({ dry_run: true, attempts: 0 });
  expect((await call("/api/undo", { method: "POST" })).status).toBe(200);
  expect((await call("/api/settings")).body.settings).toMatchObject({ volume: -20, mute: true });
});

it("refuses bad requests with their cause, and changes nothing", async () => {
  const { call, patch, url, curlStatus } = await served(QUICK);
  const before = (await call("/api/settings")).body.settings;
  const answers = [
    await call("/api/settings/colour"),
    await call("/api/settings", { method: "PATCH", body: "volume=3" }),
    await patch({}),
    await patch("volume"),
    await patch({ volume: null }),
    await patch({ volume: -3 }, {}, "?dryrun=1"),
    await patch({ volume: -3 }, {}, "?dry_run=1&dry_run=0"),
    await patch({ volume: -3, colour: "red" }),
    await patch({ mute: true, volume: 99 }),
    await patch({ volume: "x".repeat(70_000) }),
    await call("/api/undo", { method: "POST", body: '{"force":true}' }),
    await call("/api/undo", { method: "POST" }),
  ];
  expect(answers.map(({ status, body }) => `${status} ${body.message}`)).toEqual(
    [
      /^404 .*"colour"/,
      /^400 The body is not JSON/,
      /^400 The body must be an object of settings/,
      /^400 The body must be an object of settings/,
      /^400 volume must be a string, a number/,
      /^400 dryrun is unknown/,
      /^400 dry_run must be 1, true/,
      /^422 .*"colour"/,
      /^422 volume/,
      /^413 /,
      /^400 This request takes no body/,
      /^422 There is nothing to undo/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
  const chunked = ["-XPATCH", "-HTransfer-Encoding: chunked", "-d", "x".repeat(70_000)];
  expect(await curlStatus(...chunked, `${url}/api/settings`)).toBe("413");
  expect((await call("/api/settings")).body.settings).toEqual(before);
});

it("loses none of 100 steps at once, and takes them back with one undo", async () => {
  const { call, patch } = await served();
  await patch({ volume: -40 });
  const answers = await Promise.all(Array.from({ length: 100 }, () => patch({ volume: "up 0.25" })));
  expect(new Set(answers.map(({ status }) => status))).toEqual(new Set([200]));
  expect((await call("/api/settings/volume")).body.value).toBe(-15);
  await call("/api/undo", { method: "POST" });
  expect((await call("/api/settings/volume")).body.value).toBe(-40);
});

it("takes a step or an undo once for one Idempotency-Key", async () => {
  const { call, patch } = await served(QUICK);
  await patch({ volume: -30 });
  await patch({ volume: -20 });
  const step = { headers: { "Idempotency-Key": "step" } };
  await Promise.all([patch({ volume: "up" }, step), patch({ volume: "up" }, step)]);
  expect((await patch({ volume: "down" }, step)).body.reason).toBe("key_reused");
  expect((await call("/api/undo", { method: "POST", ...step })).body.reason).toBe("key_reused");
  expect((await call("/api/settings/volume")).body.value).toBe(-19);
  for (const _ of [1, 2]) await call("/api/undo", { method: "POST", headers: { "Idempotency-Key": "undo" } });
  expect((await call("/api/settings/volume")).body.value).toBe(-20);
});

it.each([
  ["volume", "up 2", -18],
  ["mute", "toggle", true],
])("does not repeat %s %s when the owner is killed in the middle of it", async (name, step, once) => {
  const { call, patch, control, events, killOwners } = await served(QUICK);
  await patch({ volume: -20 });
  // The setting is read once, and then written.
  await control(`fault late,on=USER_${name.toUpperCase()},after=1,ms=400`);
  const retry = { headers: { "Idempotency-Key": "press" } };
  const interrupted = patch({ [name]: step }, retry);
  await expect.poll(() => events("fault")).toHaveLength(1);
  killOwners();
  expect((await interrupted).body.outcome).toBe("uncertain");
  expect((await patch({ [name]: step }, retry)).body.outcome).toBe("uncertain");
  expect((await call(`/api/settings/${name}`)).body.value).toBe(once);
});

it("describes every route in valid OpenAPI, guards each, and answers as described", async () => {
  const { call, patch, url } = await served(QUICK, { DSPI_TOKEN: "secret" });
  const headers = { Authorization: "Bearer secret" };
  const { body: description } = await call("/openapi.json", { headers });
  expect(await new Validator().validate(description)).toEqual({ valid: true });
  expect(description.security).toEqual([{ token: [] }]);
  for (const [path, operations] of Object.entries<object>(description.paths)) {
    for (const method of Object.keys(operations).map((name) => name.toUpperCase())) {
      const foreign = { ...headers, Origin: "http://elsewhere.example" };
      const refused = [
        await fetch(url + path, { method }),
        await fetch(url + path, { method, headers: foreign }),
      ];
      expect(refused.map(({ status }) => status)).toEqual([401, 403]);
    }
  }
  await patch({ volume: -20 }, { headers });
  const { schema } = description.paths["/api/settings"].patch.requestBody.content["application/json"];
  for (const { method, path, takes, answer } of ROUTES) {
    const { body } = await call(path.replace(":name", path.includes("presets") ? "vocal" : "output.1"), {
      method: method.toUpperCase(),
      headers,
      body: takes.body && JSON.stringify(schema.examples[0]),
    });
    expect([path, v.safeParse(ANSWERS[answer], body).issues]).toEqual([path, undefined]);
  }
});

it("exports the device's health, and shows the queue even while the link is held", async () => {
  const { metrics, control, holdLink } = await served(QUICK);
  const faults = async () =>
    [...(await metrics()).matchAll(/^dspi_audio_faults_total\{.*\} (\d+)$/gm)].reduce(
      (sum, [, n]) => sum + +n,
      0,
    );
  const before = await faults();
  expect(await metrics()).toMatch(/^dspi_device_up 1$[\s\S]*^dspi_sample_rate_hertz 48000$/m);
  await control("dropout");
  await expect.poll(faults).toBeGreaterThan(before);
  const release = await holdLink();
  const whileHeld = await metrics();
  expect([whileHeld.includes("dspi_owner_up 1"), whileHeld.includes("dspi_device_up")]).toEqual([
    true,
    false,
  ]);
  await release();
  await control("unplug");
  expect(await metrics()).toMatch(/^dspi_device_up 0$/m);
});

it("answers the requests of the manual's Home Assistant recipe", async () => {
  const { call } = await served(QUICK);
  const [, recipe] = /```yaml\n([^`]*)```/.exec(readFileSync(join(ROOT, "docs/dspi-http.md"), "utf8"))!;
  const filled = recipe
    .replaceAll("http://dspi.local:3000", "")
    .replaceAll("!secret ", "")
    .replace("{{ volume }}", "down 2")
    .replace("{{ preset | urlencode }}", "vocal");
  const { sensor, switch: switches, rest_command } = parse(filled);
  const send = async (path: string, method: string, body?: string) =>
    expect((await call(path, { method: method.toUpperCase(), body })).status).toBe(200);
  for (const { url, method, payload } of Object.values<any>(rest_command).reverse())
    await send(url, method, payload);
  expect((await call(sensor[0].resource)).body.value).toBe(-2);
  const [{ resource, state_resource, method, body_on, body_off }] = switches;
  for (const body of [body_on, body_off]) {
    await send(resource, method, body);
    expect((await call(state_resource)).body.value).toBe(body === body_on);
  }
});
