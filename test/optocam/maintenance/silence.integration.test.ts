// What an operator learns of cameras that nobody watches.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { VERSION } from "../../../src/core/version.ts";
import { ROOT } from "../../support/sandbox.ts";
import { jpeg, QUEUE, Rig } from "../rig.ts";

const META = `{${QUEUE}}:meta`;

async function twoCameras() {
  const rig = await Rig.withRedis();
  await rig.optocam("sync", "--camera", "garden");
  await rig.neighbour().optocam("sync", "--camera", "porch");
  return rig;
}

it("fails the check for a camera that is silent for as long as the alert rules allow, and marks its row", async () => {
  const rig = await twoCameras();
  const rules = readFileSync(join(ROOT, "contrib/optocam-alerts.yml"), "utf8");
  const limitMs = Number(/last_seen_timestamp_seconds > (\d+) \* 86400/.exec(rules)![1]) * 86_400_000;
  await rig.db.hset(META, "seen", Date.now() - limitMs + 60_000);
  expect((await rig.optocam("status", "--check")).code).toBe(0);
  await rig.db.hset(META, "seen", Date.now() - limitMs - 60_000);
  const { code, stdout } = await rig.optocam("status", "--check");
  expect(code).toBe(3);
  expect(stdout).toMatch(/^garden-.* silent\nporch-(?!.*silent)/m);
  expect((await rig.optocam("status", "--check", "--silent-after", "8d")).code).toBe(0);
});

it("reports version, free space and the photos that wait, even with the store away", async () => {
  const rig = await Rig.withRedis();
  rig.photos(5);
  rig.photo("growing.jpg", jpeg().subarray(0, 900));
  await rig.optocam("sync", "--to", rig.path("absent"), "--max-backlog", "2");
  expect((await rig.json("status")).cameras).toMatchObject([
    { version: VERSION, free_bytes: expect.any(Number), backlog: 2, waiting: 6, silent: false },
  ]);
  await rig.optocam("sync");
  expect((await rig.optocam("metrics")).stdout).toMatch(/^optocam_waiting_photos\{.*\} 1$/m);
});

it.each([
  [["SET", META, "text"]],
  [["SET", QUEUE, "text"]],
  [["HSET", META, "report", "{"]],
  [["HSET", META, "report", '{"version":1,"not_queued":0}']],
  [["HSET", META, "seen", "1e300"]],
  [["HSET", `{${QUEUE}}:stats`, "uploaded", "-1"]],
  [["SET", `{${QUEUE}}:dead`, "text"]],
])("reports on the other cameras after one has run %j", async ([command, ...args]) => {
  const rig = await twoCameras();
  await rig.db.call(command, args);
  const [status, metrics, ...lists] = await Promise.all([
    rig.json("status", "--check"),
    ...["metrics", "pending", "dead"].map((name) => rig.optocam(name)),
  ]);
  expect(status).toMatchObject({
    outcome: "failed",
    cameras: [{ bad_records: expect.any(String) }, { name: "porch", version: VERSION }],
  });
  expect(metrics.stdout).toMatch(/^optocam_bad_records\{camera="garden".* 1$/m);
  expect(lists.map(({ code }) => code)).toEqual([0, 0]);
  await rig.optocam("camera", "forget", "garden");
  expect(await rig.json("status", "--check")).toMatchObject({ outcome: "ok", cameras: [{ name: "porch" }] });
});
