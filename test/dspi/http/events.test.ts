import { once } from "node:events";
import { createServer, get, type IncomingMessage } from "node:http";
import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, it, onTestFinished } from "vitest";
import type { DeviceEvent } from "../../../src/dspi/http/device-events.ts";
import { EventStreams, MOST_LISTENERS } from "../../../src/dspi/http/event-streams.ts";
import { listen } from "../../support/daemon.ts";
import { served } from "./served.ts";

async function subscribe(url: string) {
  const request = get(`${url}/api/events`, { agent: false }).on("error", () => {});
  onTestFinished(() => void request.destroy());
  const [response] = (await once(request, "response")) as [IncomingMessage];
  let text = "";
  response.setEncoding("utf8").on("data", (chunk) => {
    text += chunk;
  });
  const events = () =>
    [...text.matchAll(/^event: \w+\ndata: (.*)\n\n/gm)].map(([, data]) => JSON.parse(data));
  const lastIs = (fields: object) => expect.poll(() => events().at(-1)).toMatchObject(fields);
  return { response, events, lastIs };
}

it("tells of changes made through the owner on a UART whose notifications are off", async () => {
  const { url, dspi, patch, put, control, server } = await served({ paced: false, notify: false });
  const { lastIs, events, response } = await subscribe(url);
  await lastIs({ event: "link", connected: true, notifications: false });
  await dspi("set", "volume", "-12", "--id=shell");
  await lastIs({ event: "settings", request_id: "shell", settings: { volume: -12 } });
  await patch({ volume: -12 });
  await patch({ volume: 99 });
  await dspi("undo");
  await put("vocal");
  await lastIs({ event: "preset", slot: 2, preset: "vocal" });
  await dspi("rename", "2", "voice");
  await lastIs({ event: "stale" });
  expect(events().map(({ event }) => event)).toEqual(["link", "settings", "settings", "preset", "stale"]);

  for (const lose of [() => control("unplug"), () => dspi("owner", "stop")]) {
    const seen = events().length;
    await lose();
    await expect.poll(() => events()[seen]).toMatchObject({ event: "link", connected: false });
    await control("plug");
    await lastIs({ event: "link", connected: true });
  }
  await patch({ mute: "toggle" });
  await lastIs({ event: "settings", settings: { mute: true } });
  server.child.kill("SIGTERM");
  await once(response, "end");
  expect((await server.finished).code).toBe(0);
});

it.each(["flat", "paged"] as const)(
  "tells of a knob and another controller by %s notifications",
  async (dialect) => {
    const { url, control } = await served({ paced: false, notify: true, dialect });
    const { lastIs, events } = await subscribe(url);
    await lastIs({ event: "link", notifications: true });
    await control("volume -7");
    await lastIs({ event: "settings", by: "control", settings: { volume: -7 } });
    await control("load 3");
    await expect.poll(events).toContainEqual(expect.objectContaining({ event: "preset", slot: 3 }));
  },
);

it("limits its listeners, and lets the port go when the last has left", async () => {
  const { url, dspi } = await served({ paced: false }, { DSPI_LINGER: "0" });
  const listeners = await Promise.all(Array.from({ length: MOST_LISTENERS }, () => subscribe(url)));
  for (const { lastIs } of listeners) await lastIs({ event: "link", connected: true });
  const refused = await fetch(`${url}/api/events`);
  expect([refused.status, refused.headers.get("retry-after")]).toEqual([503, "1"]);
  for (const { response } of listeners) response.destroy();
  await expect.poll(async () => (await dspi("owner", "status", "--json")).json.port_open).not.toBe(true);
  expect((await fetch(`${url}/api/events`, { method: "HEAD" })).status).toBe(200);
  await (await subscribe(url)).lastIs({ event: "link", connected: true });
});

it("cuts off a listener that does not read, while another gets every event", async () => {
  let send!: (event: DeviceEvent) => void;
  const streams = new EventStreams((given) => {
    send = given;
  });
  const server = createServer((_, response) => streams.add(response));
  onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${await listen(server)}`;
  const [slow, quick] = [await subscribe(url), await subscribe(url)];
  slow.response.pause();
  let sent = 0;
  // The kernel's buffers take a few megabytes first.
  for (; streams.count === 2 && sent < 5000; sent++) {
    send({ event: "settings", settings: { name: "x".repeat(10_000) } });
    await nextTurn();
  }
  expect(streams.count).toBe(1);
  await expect.poll(() => quick.events().length).toBe(sent);
});
