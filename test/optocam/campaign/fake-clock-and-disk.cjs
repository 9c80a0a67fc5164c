// Loaded into every optocam of a campaign, in place of two devices that only root could tamper with:
// the board's clock and the store's disk. The file that CLOCK_AND_DISK names says how they behave just now.
const fs = require("node:fs");

const settings = () => JSON.parse(fs.readFileSync(process.env.CLOCK_AND_DISK, "utf8"));

const trueNow = Date.now;
Date.now = () => trueNow() + settings().clockOffsetMs;
globalThis.Date = new Proxy(Date, {
  construct: (target, args, made) => Reflect.construct(target, args.length > 0 ? args : [Date.now()], made),
});

// Only the store is written through the callback functions.
for (const name of ["writev", "fsync", "link"]) {
  fs[name] = new Proxy(fs[name], {
    apply(operation, _, args) {
      const { fullAt, diskDelayMs } = settings();
      const full = Object.assign(new Error(`ENOSPC: no space left on device, ${name}`), { code: "ENOSPC" });
      setTimeout(() => (fullAt === name ? args.at(-1)(full) : operation(...args)), diskDelayMs);
    },
  });
}
