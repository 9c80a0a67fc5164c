// The same copies as jobs in BullMQ, at its best setting: ten workers of ten. Each is hashed and made durable.
import { createHash } from "node:crypto";
import { readdirSync } from "node:fs";
import { readFile, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Queue, Worker } from "bullmq";
import { Redis } from "ioredis";

const [port, folder, store] = process.argv.slice(2);
const connection = () => new Redis(Number(port), "127.0.0.1", { maxRetriesPerRequest: null });
const names = readdirSync(folder);
let left = names.length;

async function copy({ data: { name } }) {
  const photo = await readFile(join(folder, name));
  await writeFile(join(store, `.${name}`), photo, { flush: true });
  await rename(join(store, `.${name}`), join(store, name));
  return createHash("sha256").update(photo).digest("hex");
}

for (let n = 0; n < 10; n++) {
  new Worker("photos", copy, { connection: connection(), concurrency: 10 }).on(
    "completed",
    () => --left || process.exit(),
  );
}
await new Queue("photos", { connection: connection() }).addBulk(
  names.map((name) => ({ name, data: { name }, opts: { removeOnComplete: true } })),
);
