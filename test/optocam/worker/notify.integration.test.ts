// What `--notify` and `--ping` send, to a real HTTP server.
import { renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, it } from "vitest";
import { serveHttp } from "../../support/test-servers.ts";
import { jpeg, Rig } from "../rig.ts";

async function watchedRig() {
  const rig = await Rig.withRedis();
  const hook = { posts: [] as any[], pings: 0, status: 200 };
  const origin = await serveHttp(async (request, response) => {
    const body = await text(request);
    if (request.url === "/dummy-ping") hook.pings++;
    else if (hook.status === 200) hook.posts.push(JSON.parse(body));
    response.writeHead(hook.status).end();
  });
  Object.assign(rig.env, { OPTOCAM_NOTIFY: `${origin}/dummy-hook`, OPTOCAM_PING: `${origin}/dummy-ping` });
  const events = () => hook.posts.map(({ event }) => event);
  /** The events that one sync posts. */
  async function sync(...args: string[]) {
    const before = hook.posts.length;
    await rig.optocam("sync", ...args);
    return events().slice(before);
  }
  return { rig, hook, events, sync };
}

it("posts an outage of Redis once it lasts, once, and its end, and pings only on success", async () => {
  const { rig, hook, sync } = await watchedRig();
  expect(await sync()).toEqual([]);
  await rig.redis.kill();
  expect(await sync()).toEqual([]);
  expect(await sync("--warn-after", "10ms")).toEqual(["outage"]);
  expect(await sync("--warn-after", "10ms")).toEqual([]);
  expect(hook).toMatchObject({
    pings: 1,
    posts: [{ camera: "cam", reason: expect.stringContaining("Redis") }],
  });
  await rig.redis.start();
  expect(await sync()).toEqual(["outage_ended"]);
  expect(await sync()).toEqual([]);
  expect(hook.pings).toBe(3);
});

it("posts an outage of the store and its end under work, once for two workers", async () => {
  const { rig, hook, events, sync } = await watchedRig();
  await sync();
  renameSync(rig.store, `${rig.store}.away`);
  rig.photos(1);
  await Promise.all([1, 2].map(() => rig.work("--warn-after", "500ms")));
  await expect.poll(events).toEqual(["outage"]);
  expect(hook.pings).toBe(1);
  renameSync(`${rig.store}.away`, rig.store);
  await expect.poll(() => hook.pings, { timeout: 30_000 }).toBe(3);
  expect(events()).toEqual(["outage", "outage_ended"]);
});

it("keeps a damaged photo's post until the receiver takes it, and shows neither address", async () => {
  const { rig, hook, sync } = await watchedRig();
  rig.photo("cut.jpg", jpeg().subarray(0, 900), 120);
  hook.status = 500;
  const { code, stderr } = await rig.optocam("sync", "--trace");
  expect(code).toBe(0);
  expect(stderr).toMatch(/notify_failed/);
  expect(stderr).toMatch(/ping_failed/);
  expect(stderr).not.toContain("dummy");
  hook.status = 200;
  expect(await sync()).toEqual(["damaged"]);
  expect(hook.posts[0].image_ids).toEqual([expect.stringContaining("cut.jpg")]);
  expect(await sync()).toEqual([]);
});

it("posts each new unreadable photo once, and when the last is stored or deleted", async () => {
  const { rig, hook, sync } = await watchedRig();
  const damage = (...names: string[]) =>
    rig.write(
      "damage.json",
      JSON.stringify({ openSync: Object.fromEntries(names.map((name) => [name, "EIO"])) }),
    );
  rig.env.CARD_DAMAGE = damage();
  rig.env.NODE_OPTIONS = `--require ${JSON.stringify(join(import.meta.dirname, "../photos/damaged-card.cjs"))}`;
  const [, second] = rig.photos(2);
  damage("Optocamzero_1.jpg");
  expect(await sync("--retry-delay", "1h")).toEqual(["unreadable"]);
  expect(hook).toMatchObject({
    pings: 0,
    posts: [{ files: [expect.stringContaining("Optocamzero_1.jpg")] }],
  });
  expect(await sync()).toEqual([]);
  rig.photo("Optocamzero_2.jpg");
  damage("Optocamzero_1.jpg", "Optocamzero_2.jpg");
  expect(await sync()).toEqual(["unreadable"]);
  rmSync(second);
  damage();
  expect(await sync()).toEqual([]);
  await rig.optocam("reclaim", "--min-idle", "0");
  expect(await sync()).toEqual(["unreadable_ended"]);
});

it("posts a card that is nearly full once, and again only after it has had room", async () => {
  const { rig, sync } = await watchedRig();
  const setFree = (megabytes: number) =>
    rig.write(
      "card.cjs",
      `require("node:fs").statfsSync = () => ({ bsize: 1e6, blocks: 32000, bavail: ${megabytes} });`,
    );
  rig.env.NODE_OPTIONS = `--require ${setFree(900)}`;
  expect(await sync()).toEqual(["card_full"]);
  const { cameras, warnings } = await rig.json("status");
  expect(cameras).toMatchObject([{ free_bytes: 900e6 }]);
  expect(warnings[0].message).toMatch(/1 card is nearly full: cam-/);
  for (const [free, events] of [
    [1100, []],
    [800, []],
    [2000, ["card_full_ended"]],
    [1100, []],
  ] as const) {
    setFree(free);
    expect(await sync()).toEqual(events);
  }
});

it("leaves both addresses out of a schedule, and passes the limit on", async () => {
  const { rig } = await watchedRig();
  const { stdout, stderr } = await rig.optocam("schedule", "--work", "--warn-after", "2h");
  expect(stdout).toContain("--warn-after 7200000ms");
  expect(stderr).toContain("OPTOCAM_NOTIFY, OPTOCAM_PING");
  expect(stdout + stderr).not.toContain("dummy");
});
