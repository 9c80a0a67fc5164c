// Another program, or a stolen camera, can overwrite the records that optocam keeps about each entry.
import { basename } from "node:path";
import { expect, it } from "vitest";
import { PRUNE } from "../manifest/support.ts";
import { QUEUE, Rig } from "../rig.ts";

const NO_RECORDS = ["{", "", "7", "null", '"text"', "[]", "{}"];

it("lists and stores entries whose state is malformed", async () => {
  const states = [
    ...NO_RECORDS,
    '{"retries":"many","reason":{},"since":null,"version":[]}',
    '{"reason":5,"retries":1e999}',
    '{"due":1,"by":"other"}',
    '{"due":"soon","at":{},"by":"other"}',
    '{"cutOffs":{"count":1}}',
    '{"cutOffs":true}',
  ];
  const rig = await Rig.withRedis();
  rig.photos(states.length);
  await rig.optocam("enqueue", rig.folder);
  const ids = await rig.abandon("other", states.length);
  await rig.db.hset(`{${QUEUE}}:entries`, Object.fromEntries(ids.map((id, at) => [id, states[at]])));

  const [pending, status] = await Promise.all([rig.json("pending"), rig.json("status")]);
  expect(pending).toMatchObject({
    outcome: "ok",
    entries: ids.map((entry_id) => ({ entry_id, retry_count: 0 })),
  });
  expect(status).toMatchObject({ outcome: "ok", pending: states.length });
  expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: states.length });
  await rig.expectAllStored();
});

it("lists malformed dead letters beside the others, and drops them", async () => {
  const rig = await Rig.withRedis();
  await rig.xadd("gone", rig.path("photos/absent.jpg"));
  await rig.optocam("sync");
  const letters = [...NO_RECORDS, '{"entry_id":"1-1","reason":"x","died_at":1e300,"fields":{}}'];
  const names = letters.map((_, at) => `bad-${at}`);
  await rig.db.hset(`{${QUEUE}}:dead`, Object.fromEntries(names.map((name, at) => [name, letters[at]])));

  const { entries } = await rig.json("dead");
  expect(Object.fromEntries(entries.map(({ image_id, reason }: any) => [image_id, reason]))).toEqual({
    gone: expect.not.stringContaining("its record"),
    ...Object.fromEntries(names.map((name) => [name, "its record in Redis is malformed"])),
  });
  expect(await rig.json("dead", "drop", ...names)).toMatchObject({ dropped: names.length });
  expect(await rig.db.hkeys(`{${QUEUE}}:dead`)).toEqual(["gone"]);
});

it("stores a photo whose dead letter is malformed", async () => {
  const rig = await Rig.withRedis();
  rig.photos(1);
  await rig.optocam("enqueue", rig.folder);
  const [[, fields]] = await rig.db.xrange(QUEUE, "-", "+");
  await rig.db.hset(`{${QUEUE}}:dead`, fields[fields.indexOf("image_id") + 1], "{");
  expect(await rig.json("sync")).toMatchObject({ uploaded: 1, waiting: 0 });
  await rig.expectAllStored();
});

it.each(["index", "objects"])("loses no photo to malformed records in %s", async (name) => {
  const rig = await Rig.withRedis();
  const [reused] = rig.photos(NO_RECORDS.length + 1);
  await rig.optocam("sync");
  const [hash] = await rig.db.keys(`{${QUEUE}}:${name}*`);
  const fields = (await rig.db.hkeys(hash)).sort();
  await rig.db.hset(hash, Object.fromEntries(NO_RECORDS.map((json, at) => [fields[at], json])));

  expect(await rig.json("ls")).toMatchObject({ outcome: "ok", count: fields.length });
  rig.photo(basename(reused));
  expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 1 });
  expect(await rig.json("verify", "--repair")).toMatchObject({ outcome: "ok" });
  expect(await rig.json(...PRUNE)).toMatchObject({ deleted: fields.length });
  expect(await rig.json("verify")).toMatchObject({ outcome: "ok", checked: fields.length + 1 });
});

it("traces a photo past malformed history, and lets none of it reach the terminal", async () => {
  const rig = await Rig.withRedis();
  await rig.xadd("img", rig.photo("a.jpg"));
  await rig.optocam("sync");
  const attempts = [
    ...NO_RECORDS,
    '{"at":1e300,"event":"failed"}',
    '{"at":1,"event":"odd","times":{"claimed":1},"\\u001b[2J":1,"reason":["\\u001b[2J"]}',
  ];
  for (const attempt of attempts) await rig.db.xadd(`{${QUEUE}}:history`, "*", "img", attempt);

  const { code, stdout } = await rig.optocam("trace", "img");
  expect(code).toBe(0);
  expect(stdout).toMatch(/event=stored.*event=odd/s);
  expect(stdout).not.toContain("\u001b");
});
