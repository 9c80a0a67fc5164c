// Loaded into every optocam of a campaign, in place of two devices that only root could tamper with:
// the board's clock and the store's disk. The file that BOARD names says how they behave just now.
const fs = require("node:fs");

const board = () => JSON.parse(fs.readFileSync(process.env.BOARD, "utf8"));

const trueNow = Date.now;
Date.now = () => trueNow() + board().clockOffsetMs;
globalThis.Date = new Proxy(Date, {
  construct: (target, args, made) => Reflect.construct(target, args.length > 0 ? args : [Date.now()], made),
});

// Only the store is written through the callback functions.
for (const name of ["writev", "fsync", "link"]) {
  fs[name] = new Proxy(fs[name], {
    apply(operation, _, args) {
      const { fullAt, diskDelayMs } = board();
      const full = Object.assign(new Error(`ENOSPC: no space left on device, ${name}`), { code: "ENOSPC" });
      setTimeout(() => (fullAt === name ? args.at(-1)(full) : operation(...args)), diskDelayMs);
    },
  });
}
