// A capture program that hands its photos to optocam: node capture.js FOLDER STORE
// It "takes" three pictures, queues each at once, and then stores them.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { enqueue, Failure, sync } from "dspi-optocam/optocam";

const [folder, to] = process.argv.slice(2);
const ONE_PIXEL_GIF = Buffer.from("R0lGODlhAQABAIAAAAAAAP///ywAAAAAAQABAAACAUwAOw==", "base64");

mkdirSync(folder, { recursive: true });
for (let shot = 1; shot <= 3; shot++) {
  const path = join(folder, `shot-${shot}.gif`);
  writeFileSync(path, ONE_PIXEL_GIF, { flush: true });
  await enqueue(path, { folder });
}

try {
  const { uploaded, waiting } = await sync({ folder, to });
  console.log(`${uploaded} stored, ${waiting} waiting`);
} catch (error) {
  if (!(error instanceof Failure && error.outcome === "unreachable")) throw error;
  console.log(`Out of range, so the photos stay queued: ${error.message}`);
}
