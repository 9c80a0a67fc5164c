// What keeps posts single, small and free of passwords.
import { json } from "node:stream/consumers";
import { expect, it, onTestFinished, vi } from "vitest";
import { Failure } from "../../../src/core/failure.ts";
import { CANNOT_READ } from "../../../src/optocam/photos/scan.ts";
import { connect } from "../../../src/optocam/queue/redis/connection.ts";
import { postDeadLetters } from "../../../src/optocam/worker/after-commit/post-dead-letters.ts";
import type { Scanner } from "../../../src/optocam/worker/intake/scanner.ts";
import type { FinishedJob } from "../../../src/optocam/worker/jobs/job.ts";
import { Notifier } from "../../../src/optocam/worker/notify/notifier.ts";
import { serveHttp } from "../../support/test-servers.ts";
import { GROUP, QUEUE, Rig } from "../rig.ts";

const camera = { name: "cam", id: "0123456789abcdef" };

/** `meanwhile` runs while the first post waits for its answer. */
async function webhook(meanwhile = async () => {}) {
  const posts: any[] = [];
  const origin = await serveHttp(async (request, response) => {
    if (posts.push(await json(request)) === 1) await meanwhile();
    response.end();
  });
  return { url: new URL("/hook", origin), posts };
}

async function notifierOf(rig: Rig) {
  vi.stubEnv("XDG_STATE_HOME", rig.home);
  onTestFinished(() => void vi.unstubAllEnvs());
  const { url, posts } = await webhook();
  const scanner = { folder: rig.folder, lastUnreadable: { count: 0, first: "" } } as Scanner;
  const notifier = new Notifier({ notify: url, ping: undefined, warnAfterMs: 0, camera, scanner, log() {} });
  return { notifier, posted: (event: string) => posts.filter((post) => post.event === event) };
}

it("posts a dead letter once, though a second worker looks while the first is posting", async () => {
  const rig = await Rig.withRedis();
  await rig.xadd("gone", rig.path("photos/gone.jpg"));
  const queue = { redis: await connect(rig.redis.socket), stream: QUEUE, group: GROUP };
  rig.defer(() => queue.redis.close());
  expect(await rig.json("sync")).toMatchObject({ dead: 1 });
  // As after a post that failed.
  await rig.db.sadd(`{${QUEUE}}:unsent`, "gone");
  const post = () => postDeadLetters(queue, url, camera, () => {});
  const { url, posts } = await webhook(post);
  await post();
  expect(posts).toMatchObject([{ event: "dead_letter", image_id: "gone" }]);
});

it("hides a password that an outage's reason quotes", async () => {
  const { notifier, posted } = await notifierOf(new Rig());
  notifier.noteOutage(new Failure("unreachable", "The store sent us to https://pi:dummy@nas/photos."));
  await notifier.during(Promise.resolve());
  expect(posted("outage")).toMatchObject([{ reason: "The store sent us to https://pi:***@nas/photos." }]);
});

it("names at most 20 photos in a post, and counts at most 100 that cannot be read", async () => {
  const rig = new Rig();
  const { notifier, posted } = await notifierOf(rig);
  const results = [
    { kind: "failed", reason: CANNOT_READ },
    { kind: "stored", written: true, damaged: true },
  ];
  const jobs = rig.photos(202, 10).map((path, n) => ({
    entry: { fields: { path, image_id: `photo-${n}` } },
    state: { result: results[n % 2] },
  }));
  notifier.noteCommitted(jobs as unknown as FinishedJob[]);
  await notifier.afterSync(true);
  expect(posted("unreadable")).toMatchObject([{ count: 100, files: Array(20).fill(expect.any(String)) }]);
  expect(posted("damaged")).toMatchObject([{ count: 101, image_ids: Array(20).fill(expect.any(String)) }]);
});
