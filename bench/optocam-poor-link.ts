// A link that comes and goes, and no link at all. With `BENCH_SPEEDUP=5`, the links are five times as fast and
// their spells a fifth as long.
import { mkdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { killServer } from "../test/support/daemon.ts";
import { type Outage, startRelay } from "../test/support/relay.ts";
import { type StoreServer, startNginx, startRadosgw } from "../test/support/store-servers.ts";
import { type Bench, check, type Env, median, type Suite, times } from "./harness.ts";
import { emptyStore, freshCamera, jpeg, newServerFolder, photoFolder } from "./photos.ts";

const SPEEDUP = Number(process.env.BENCH_SPEEDUP ?? 1);
const DOWN_SECONDS = 15;

interface Scenario {
  title: string;
  bitsPerSecond: number;
  upSeconds: number;
  /** In the order that they were taken. */
  sizes: number[];
  maxSpells: number;
}

const SCENARIOS: Scenario[] = [
  {
    title: "six photos of 2.5 MB",
    bitsPerSecond: 1e6,
    upSeconds: 30,
    sizes: Array(6).fill(2.5e6),
    maxSpells: 9,
  },
  { title: "one file of 21 MB", bitsPerSecond: 1.6e6, upSeconds: 45, sizes: [21e6], maxSpells: 6 },
  {
    title: "five videos of 20 MB, then ten photos of 1 MB",
    ...{ bitsPerSecond: 2e6, upSeconds: 30, maxSpells: 5 },
    sizes: [...Array(5).fill(20e6), ...Array(10).fill(1e6)],
  },
];

const LINKS: { title: string; outage: Outage; queueMs?: number }[] = [
  { title: "fades", outage: "fade" },
  { title: "drops", outage: "drop" },
  { title: "fades, deep buffer", outage: "fade", queueMs: Number.POSITIVE_INFINITY },
];

/** Runs `work` until everything has arrived or the spells are used up. Gives when each file arrived, in spells. */
async function workOver(
  bench: Bench,
  server: StoreServer & { root?: string },
  scenario: Scenario,
  link: (typeof LINKS)[number],
  folder: string,
) {
  const name = newServerFolder(server);
  const relay = await startRelay(server.port, {
    ...link,
    roundTripMs: 40 / SPEEDUP,
    bitsPerSecond: scenario.bitsPerSecond * SPEEDUP,
  });
  const env = await freshCamera(bench, { ...server.env(name, relay.port), OPTOCAM_NICE: "0" });
  const [upMs, downMs] = [scenario.upSeconds, DOWN_SECONDS].map((seconds) => (seconds * 1000) / SPEEDUP);
  const { child } = await bench.serve(["optocam", "work", folder, "--json"], env);
  const began = performance.now();
  const spell = () => Math.floor((performance.now() - began) / (upMs + downMs));
  relay.flap(upMs, downMs, link.outage);
  const arrivals: { spell: number; bytes: number }[] = [];
  child.stdout?.on("data", (lines) => {
    for (const [, bytes] of String(lines).matchAll(/"event":"(?:uploaded|already_stored)".*"bytes":(\d+)/g))
      arrivals.push({ spell: spell(), bytes: Number(bytes) });
  });
  while (arrivals.length < scenario.sizes.length && spell() < scenario.maxSpells) await sleep(100);
  const sent = relay.totals.up;
  await killServer(child);
  relay.stop();
  return { arrivals, sent };
}

function folderOf(bench: Bench, { title, sizes }: Scenario): string {
  const folder = bench.path(title);
  mkdirSync(folder);
  for (const [index, size] of sizes.entries()) {
    const path = join(folder, `Optocamzero_${index + 1}.jpg`);
    const takenAt = Date.now() / 1000 - 3600 + index;
    writeFileSync(path, jpeg(size));
    utimesSync(path, takenAt, takenAt);
  }
  return folder;
}

/** What the private Redis has written to its disk. */
function redisWrites({ XDG_STATE_HOME }: Env): number {
  const { tag } = JSON.parse(readFileSync(join(XDG_STATE_HOME, "optocam/redis.json"), "utf8"));
  return writesOf(Number.parseInt(tag, 10));
}

const writesOf = (pid: number) =>
  Number(/^write_bytes: (\d+)/m.exec(readFileSync(`/proc/${pid}/io`, "utf8"))![1]);

export const poorLinkSuite: Suite = {
  async "optocam poor link"(bench) {
    const servers = { WebDAV: await startNginx(bench), S3: await startRadosgw(bench) };
    // Each run has a link of its own, and mostly waits.
    const rows = SCENARIOS.flatMap((scenario) => {
      const folder = folderOf(bench, scenario);
      const fits = (bytes: number) => bytes * 8 < scenario.bitsPerSecond * scenario.upSeconds;
      const fitting = scenario.sizes.filter(fits).length;
      return Object.entries(servers).flatMap(([store, server]) =>
        LINKS.map((link) => async () => {
          const { arrivals, sent } = await workOver(bench, server, scenario, link, folder);
          const small = arrivals.filter(({ bytes }) => fits(bytes));
          const spells = small.length < fitting ? scenario.maxSpells : (small.at(-1)?.spell ?? -1) + 1;
          const useful = new Set(small.map(({ spell }) => spell)).size;
          const last = arrivals.at(-1);
          return {
            work: `\`optocam work\`, ${scenario.title}, ${scenario.bitsPerSecond / 1e6} Mbit/s for ${scenario.upSeconds} s in ${scenario.upSeconds + DOWN_SECONDS} (${link.title}), to ${store}`,
            measured: [
              `${arrivals.length} of ${scenario.sizes.length} stored${last ? ` by spell ${last.spell + 1}` : ` in ${scenario.maxSpells} spells`}, ${(sent / 1e6).toFixed(1)} MB sent`,
              ...(fitting > 0
                ? [
                    `${small.length} of the ${fitting} that fit in a spell, using ${useful} of ${spells} spells`,
                  ]
                : []),
            ].join("; "),
            ...(fitting > 0 && {
              target: "all that fit, and 70% of the spells",
              met: small.length === fitting && useful >= 0.7 * spells,
            }),
          };
        }),
      );
    });
    // Their starts are spread out, so that they do not compete for the processor.
    const results = rows.map((row, index) => sleep(index * 1500).then(row));
    for (const result of await Promise.all(results)) bench.report(result);
  },

  async "optocam out of range"(bench) {
    const server = await startNginx(bench);
    const relay = await startRelay(server.port);
    bench.defer(relay.stop);
    relay.goDown("drop");
    async function writesOfSync(count: number, exitCode: number) {
      const env = await freshCamera(bench, server.env("away", relay.port));
      const command = ["optocam", "sync", photoFolder(bench, count, 10_000), "--json"];
      const amounts = [];
      for (let run = 0; run < 4; run++) {
        const before = redisWrites(env);
        const ran = await bench.run(
          ["time", "-qf%O", "-o", bench.path("blocks"), ...bench.resolve(command)],
          env,
          exitCode,
        );
        check(ran.json().waiting === count, "every photo waits");
        amounts.push(redisWrites(env) - before + 512 * Number(readFileSync(bench.path("blocks"), "utf8")));
      }
      // The first run queues the photos.
      return median(amounts.slice(1));
    }
    const [idle, offline] = [await writesOfSync(0, 0), await writesOfSync(1000, 2)];
    check(idle > 0, "this file system counts writes");
    bench.report({
      work: "`optocam sync` out of range, 1,000 photos waiting",
      measured: `${(offline / 1000).toFixed(0)} kB written, ${times(offline / idle)} an idle sync`,
      target: "at most 2×",
      met: offline <= 2 * idle,
    });

    const env = await freshCamera(bench, { OPTOCAM_TO: emptyStore(bench) });
    const { child } = await bench.serve(["optocam", "work", photoFolder(bench, 0, 0), "--json"], env);
    await sleep(2000);
    const written = () => redisWrites(env) + writesOf(child.pid!);
    const before = written();
    await sleep(65_000);
    bench.report({ work: "Idle `optocam work`", measured: `${written() - before} bytes written in 65 s` });
  },
};
