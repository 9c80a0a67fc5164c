// What the camera does for each shot: encode, write, fsync. Prints the 99th percentile of that, in ms.
import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { deflateSync } from "node:zlib";

const [path, shots] = [process.argv[2], Number(process.argv[3])];
const sensor = randomBytes(2_500_000);
const took = [];
for (let shot = 0; shot < shots; shot++) {
  const start = performance.now();
  writeFileSync(path, deflateSync(sensor, { level: 1 }), { flush: true });
  took.push(performance.now() - start);
  await delay(50);
}
console.log(took.sort((a, b) => a - b)[Math.ceil(shots * 0.99) - 1]);
