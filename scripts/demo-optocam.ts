import { randomBytes } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Redis } from "ioredis";

const PHOTOS = 24;
const PHOTO_BYTES = 2_500_000;

/** A JPEG's segments around noise, which is all that optocam looks at. */
const photo = () =>
  Buffer.concat([
    Buffer.from("ffd8ffda0002", "hex"),
    Buffer.from(randomBytes(PHOTO_BYTES / 2).toString("hex")),
    Buffer.from("ffd9", "hex"),
  ]);

/** Takes an entry as a worker that was last heard from a minute and a half ago. */
async function abandonOne(socket: string): Promise<void> {
  const redis = new Redis({ path: socket, protocol: 2 });
  const [stream, group, worker] = ["optocam:queue", "pi-zero", "worker-02"];
  const [oldest] = await redis.xrange(stream, "-", "+", "COUNT", 1);
  await redis.xreadgroup("GROUP", group, worker, "COUNT", 1, "STREAMS", stream, ">");
  await redis.xclaim(stream, group, worker, 0, oldest?.[0] ?? "", "IDLE", 90_000, "JUSTID");
  redis.disconnect();
  console.log(`\n# ${worker} takes one entry, and loses power.`);
}

/** Queues photos, loses one to a worker that dies, finds it, reclaims it and syncs. */
export async function demoOptocam(run: (command: string[]) => Promise<string>, home: string) {
  const [folder, store] = [join(home, "photos"), join(home, "store")];
  for (const path of [folder, store]) mkdirSync(path, { recursive: true });
  for (let n = 1; n <= PHOTOS; n++) writeFileSync(join(folder, `Optocamzero_${n}.jpg`), photo());
  try {
    const { redis } = JSON.parse(await run(["optocam", "enqueue", folder, "--json"]));
    await abandonOne(redis);
    await run(["optocam", "pending"]);
    await run(["optocam", "reclaim"]);
    await run(["optocam", "sync", folder, "--to", store]);
    await run(["optocam", "verify", folder, "--to", store]);
    await run(["optocam", "status"]);
  } finally {
    await run(["optocam", "redis", "stop"]);
  }
}
