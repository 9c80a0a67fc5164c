// A camera shoots while two workers, cron's sync and prune run, and everything goes wrong.
import { setTimeout as delay } from "node:timers/promises";
import { cutFromBuild, seededRandom } from "../../support/campaign.ts";
import { QUEUE } from "../rig.ts";
import { auditCard, auditDeadLetters, auditIndex, auditManifest, auditStore } from "./audit.ts";
import { Environment, within } from "./environment.ts";
import { pruneSome, RANDOM_FAULTS, TARGETED_FAULTS } from "./faults.ts";

const FAULTS = { ...RANDOM_FAULTS, ...TARGETED_FAULTS };
export type FaultName = keyof typeof FAULTS;
const allBut = (...names: FaultName[]) =>
  (Object.keys(FAULTS) as FaultName[]).filter((name) => !names.includes(name));

/** Three processes with 16 transfers each, and as many again that were killed since the last sweep. */
const MOST_TEMPORARIES = 96;
const LAST_SYNCS = 8;
const EXTRA_TRIES = 8;

interface CampaignOptions {
  seed: number;
  photos: number;
  /** How often each fault is injected. */
  passes: number;
  /** Unset: every fault that the store can have. */
  only?: FaultName;
  /** Unset: the store is a directory. */
  server?: Parameters<Environment["storeOn"]>[0];
  without?: [string, string][];
}

function shuffled<T>(items: T[], { between }: ReturnType<typeof seededRandom>): T[] {
  const rest = [...items];
  return items.map(() => rest.splice(between(0, rest.length - 1), 1)[0]);
}

/** Keeps workers running, as systemd and cron would. Gives the way to end them. */
function startWorkers(environment: Environment): () => Promise<unknown> {
  let isOver = false;
  async function keepRunning(allowed: string[], pauseMs: number, ...args: string[]) {
    for (; !isOver; await delay(pauseMs)) await environment.attempt(allowed, ...args);
  }
  const loops = Promise.all([
    keepRunning([], 0, "work"),
    keepRunning([], 0, "work", "--concurrency=4", "--max-backlog=20"),
    keepRunning(["ok", "failed", "unreachable"], 700, "sync"),
  ]);
  const end = () => {
    isOver = true;
    for (const { child } of environment.workers) child.kill("SIGKILL");
    return loops;
  };
  environment.defer(end);
  return end;
}

/** Cron alone must finish the job, though the clock has just been set back. */
async function finish(environment: Environment): Promise<void> {
  environment.set({ clockOffsetMs: environment.clockOffsetMs - 10 * 60_000, diskDelayMs: 0 });
  for (let syncs = 0; syncs < LAST_SYNCS; syncs++) {
    // Only beside a photo that passes can refused ones be told from a store that refuses all.
    await environment.camera.shoot(environment.camera.nextName());
    const { waiting } = await environment.attempt(["ok", "failed"], "sync");
    if (waiting === 0 && (await environment.db.xlen(QUEUE)) === 0) return;
  }
  environment.violations.push(`the queue never drained: ${(await environment.optocam("pending")).stdout}`);
}

export async function runCampaign({ seed, photos, passes, only, server, without }: CampaignOptions) {
  const environment = new Environment(seed);
  const { camera, violations } = environment;
  if (without) cutFromBuild(environment, without);
  if (server) await environment.storeOn(server);
  const faults = only
    ? [only]
    : server
      ? // A login page cannot pass for an SSH server.
        allBut("fillStore", "unmountStore", ...(server.trustFrom ? (["portal"] as const) : []))
      : allBut("dropStoreLink", "portal");
  await environment.redis.start();
  await environment.attempt(["ok"], "sync");
  const stopWorkers = startWorkers(environment);

  const random = seededRandom(seed + 1000);
  const injected = Object.fromEntries(faults.map((name) => [name, 0]));
  async function inject(name: FaultName, afterMs = 0) {
    const own = seededRandom(random.between(0, 2 ** 30));
    await delay(afterMs);
    if ((await FAULTS[name](environment, own)) !== false) injected[name]++;
  }
  const randomFaults = faults.filter((name) => name in RANDOM_FAULTS);
  const targetedFaults = faults.filter((name) => name in TARGETED_FAULTS);
  let roundsLeft = passes * Math.ceil(randomFaults.length / 2);
  let mostTemporaries = 0;
  for (let pass = 0; pass < passes; pass++) {
    for (const remaining = shuffled(randomFaults, random); remaining.length > 0; roundsLeft--) {
      await Promise.all([
        camera.burst(Math.ceil((photos - camera.shots.length) / roundsLeft)),
        ...remaining.splice(0, 2).map((name) => inject(name, random.between(50, 400))),
        pruneSome(environment, random),
      ]);
      mostTemporaries = Math.max(mostTemporaries, environment.temporaries().length);
      await environment.inspectDisk();
      if (random.chance(0.5)) {
        await within(3000, async () => (await environment.db.xlen(QUEUE)) === 0);
        await pruneSome(environment, random);
        camera.restart();
      }
    }
    for (const name of shuffled(targetedFaults, random)) await inject(name);
  }
  // In a short run, a fault can miss its moment in every pass.
  for (const name of faults) {
    for (let tries = 0; injected[name] === 0 && tries < EXTRA_TRIES; tries++) {
      await Promise.all([name in RANDOM_FAULTS && camera.burst(20), inject(name)]);
    }
  }
  await stopWorkers();

  await finish(environment);
  await environment.inspectDisk({ again: true });
  await environment.attempt(["ok"], "prune", "--keep=0", "--same-disk", "--yes");
  if (mostTemporaries > MOST_TEMPORARIES) violations.push(`${mostTemporaries} temporary files piled up`);
  violations.push(...auditStore(environment), ...auditIndex(environment), ...auditCard(environment));
  violations.push(...(await auditManifest(environment)), ...(await auditDeadLetters(environment)));
  return {
    violations,
    injected,
    shots: camera.shots.length,
    reusedNames: camera.shots.length - new Set(camera.shots.map(({ name }) => name)).size,
    stored: environment.namesOnDisk().length,
    deadLetters: await environment.db.hlen(`{${QUEUE}}:dead`),
    mostTemporaries,
    outcomes: environment.outcomes,
  };
}
