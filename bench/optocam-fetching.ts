// `--from`, against Dropbear and BusyBox behind a slow link.
import { readdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { startCamera } from "../test/support/dropbear-camera.ts";
import { type Link, startRelay } from "../test/support/relay.ts";
import { type Bench, check, ms, type Suite, sideBySide } from "./harness.ts";
import { checkCopied, photoFolder } from "./photos.ts";

async function cameraWith(bench: Bench, count: number, size: number) {
  const camera = await startCamera(bench);
  const made = photoFolder(bench, count, size);
  for (const name of readdirSync(made)) renameSync(join(made, name), join(camera.photos, name));
  // A file that changed in the second of a listing is hashed again at the next.
  await sleep(1100);
  const folder = bench.path("fetched");
  async function behind(link: Link) {
    const relay = await startRelay(camera.port, link);
    bench.defer(relay.stop);
    camera.trustFrom(bench.env.HOME, relay.port);
    return { relay, sync: () => bench.run(["optocam", "sync", folder, "--json"], camera.env(relay.port)) };
  }
  return { camera, folder, behind };
}

export const fetchingSuite: Suite = {
  async "optocam fetch throughput"(bench) {
    const [count, size, bitsPerSecond] = [20, 3e6, 20e6];
    const { camera, folder, behind } = await cameraWith(bench, count, size);
    const ran = await (await behind({ bitsPerSecond, roundTripMs: 20 })).sync();
    checkCopied(camera.photos, folder);
    const share = (count * size * 8000) / ran.ms / bitsPerSecond;
    bench.report({
      work: `\`sync --from\`: ${count} photos of 3 MB at 20 Mbit/s and 20 ms, with start-up and login`,
      measured: `${ms(ran.ms)}, ${(share * 100).toFixed(1)}% of the link`,
      target: "90%",
      met: share >= 0.9,
    });
  },

  async "optocam fetch nothing new"(bench) {
    const roundTripMs = 500;
    const { camera, folder, behind } = await cameraWith(bench, 3000, 1000);
    const [near, far] = [await behind({}), await behind({ roundTripMs })];
    await near.sync();
    checkCopied(camera.photos, folder);
    const idle = (link: typeof near) => async () => {
      const ran = await link.sync();
      check(ran.json().fetched === 0, "nothing is fetched twice");
      return ran.ms;
    };
    // The same login and a shell channel with no command, to tell the login's round trips from ours.
    const login = (link: typeof near) => async () =>
      (
        await bench.run(
          ["node", join(import.meta.dirname, "peers/ssh-login.cjs")],
          camera.env(link.relay.port),
        )
      ).ms;
    const time = await sideBySide(3, {
      near: idle(near),
      far: idle(far),
      nearLogin: login(near),
      farLogin: login(far),
    });
    const trips = (time.far - time.near - (time.farLogin - time.nearLogin)) / roundTripMs;
    const before = near.relay.totals.down;
    await near.sync();
    bench.report({
      work: "`sync --from`: nothing new among 3,000 photos",
      measured: `${trips.toFixed(1)} round trips after the login and the opening of its channel; ${near.relay.totals.down - before} bytes received and ${ms(time.near)} in all`,
      target: "1 round trip",
      met: Math.round(trips) <= 1,
    });
  },
};
