// The usual cure for the race: a mutex around a serialport stream. It makes the reads that `dspi burst` makes,
// checks each, and prints how many it did a second.
import { SerialPort } from "serialport";
import { readAt } from "../../src/dspi/burst/reads.ts";
import { READS, readCall } from "../../src/dspi/protocol/commands/operations.ts";
import { encodeRequest, hasGoodCrc } from "../../src/dspi/protocol/frames.ts";

const [path, count] = [process.argv[2], Number(process.argv[3])];
const port = new SerialPort({ path, baudRate: 115_200 });
let onData: (bytes: Buffer) => void;
port.on("data", (bytes) => onData(bytes));

function exchange(turn: number): Promise<void> {
  const { index, length } = readAt(turn);
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error("no reply")), 2000);
    let reply = Buffer.alloc(0);
    onData = (bytes) => {
      reply = Buffer.concat([reply, bytes]);
      if (reply.length < 7 + length) return;
      clearTimeout(timer);
      hasGoodCrc(reply) ? resolve() : reject(new Error("bad reply"));
    };
    port.write(encodeRequest(readCall("paged", READS.slotName, index, length)));
  });
}

await exchange(0);
const start = performance.now();
let mutex = Promise.resolve();
for (let turn = 0; turn < count; turn++) mutex = mutex.then(() => exchange(turn));
await mutex;
console.log((count * 1000) / (performance.now() - start));
port.close();
