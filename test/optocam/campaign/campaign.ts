// A camera shoots while two workers, cron's sync and prune run, and everything goes wrong.
import { setTimeout as delay } from "node:timers/promises";
import { cutFromBuild, dice } from "../../support/campaign.ts";
import { QUEUE } from "../rig.ts";
import { auditCard, auditDeadLetters, auditIndex, auditStore } from "./audit.ts";
import { AMBUSHES, BLOWS, pruneSome } from "./faults.ts";
import { Field, within } from "./field.ts";

const FAULTS = { ...BLOWS, ...AMBUSHES };
export type FaultName = keyof typeof FAULTS;
const allBut = (...names: FaultName[]) =>
  (Object.keys(FAULTS) as FaultName[]).filter((name) => !names.includes(name));

/** Three processes with 16 transfers each, and as many again that were killed since the last sweep. */
const MOST_TEMPORARIES = 96;
const LAST_SYNCS = 8;
const MORE_CHANCES = 8;

interface Plan {
  seed: number;
  photos: number;
  /** How often each fault strikes. */
  passes: number;
  /** Unset: every fault that the store can have. */
  only?: FaultName;
  /** Unset: the store is a directory. */
  server?: Parameters<Field["storeOn"]>[0];
  without?: [string, string][];
}

function shuffled<T>(items: T[], { between }: ReturnType<typeof dice>): T[] {
  const rest = [...items];
  return items.map(() => rest.splice(between(0, rest.length - 1), 1)[0]);
}

/** Keeps workers running, as systemd and cron would. Gives the way to end them. */
function employ(field: Field): () => Promise<unknown> {
  let isOver = false;
  async function keepRunning(allowed: string[], pauseMs: number, ...args: string[]) {
    for (; !isOver; await delay(pauseMs)) await field.attempt(allowed, ...args);
  }
  const shifts = Promise.all([
    keepRunning([], 0, "work"),
    keepRunning([], 0, "work", "--concurrency=4", "--max-backlog=20"),
    keepRunning(["ok", "failed", "unreachable"], 700, "sync"),
  ]);
  const end = () => {
    isOver = true;
    for (const { child } of field.workers) child.kill("SIGKILL");
    return shifts;
  };
  field.defer(end);
  return end;
}

/** Cron alone must finish the job, though the clock has just been set back. */
async function finish(field: Field): Promise<void> {
  field.set({ clockOffsetMs: field.clockOffsetMs - 10 * 60_000, diskDelayMs: 0 });
  for (let syncs = 0; syncs < LAST_SYNCS; syncs++) {
    // Only beside a photo that passes can refused ones be told from a store that refuses all.
    await field.camera.shoot(field.camera.nextName());
    const { waiting } = await field.attempt(["ok", "failed"], "sync");
    if (waiting === 0 && (await field.db.xlen(QUEUE)) === 0) return;
  }
  field.violations.push(`the queue never drained: ${(await field.optocam("pending")).stdout}`);
}

export async function runCampaign({ seed, photos, passes, only, server, without }: Plan) {
  const field = new Field(seed);
  const { camera, violations } = field;
  if (without) cutFromBuild(field, without);
  if (server) await field.storeOn(server);
  const faults = only
    ? [only]
    : server
      ? allBut("fillStore", "unmountStore")
      : allBut("dropStoreLink", "portal");
  await field.redis.start();
  await field.attempt(["ok"], "sync");
  const dismiss = employ(field);

  const roll = dice(seed + 1000);
  const struck = Object.fromEntries(faults.map((name) => [name, 0]));
  async function strike(name: FaultName, afterMs = 0) {
    const own = dice(roll.between(0, 2 ** 30));
    await delay(afterMs);
    if ((await FAULTS[name](field, own)) !== false) struck[name]++;
  }
  const blows = faults.filter((name) => name in BLOWS);
  const ambushes = faults.filter((name) => name in AMBUSHES);
  let roundsLeft = passes * Math.ceil(blows.length / 2);
  let mostTemporaries = 0;
  for (let pass = 0; pass < passes; pass++) {
    for (const deck = shuffled(blows, roll); deck.length > 0; roundsLeft--) {
      await Promise.all([
        camera.burst(Math.ceil((photos - camera.shots.length) / roundsLeft)),
        ...deck.splice(0, 2).map((name) => strike(name, roll.between(50, 400))),
        pruneSome(field, roll),
      ]);
      mostTemporaries = Math.max(mostTemporaries, field.temporaries().length);
      await field.inspectDisk();
      if (roll.chance(0.5)) {
        await within(3000, async () => (await field.db.xlen(QUEUE)) === 0);
        await pruneSome(field, roll);
        camera.restart();
      }
    }
    for (const name of shuffled(ambushes, roll)) await strike(name);
  }
  // In a short run, a fault can miss its moment in every pass.
  for (const name of faults) {
    for (let chances = 0; struck[name] === 0 && chances < MORE_CHANCES; chances++) {
      await Promise.all([name in BLOWS && camera.burst(20), strike(name)]);
    }
  }
  await dismiss();

  await finish(field);
  await field.inspectDisk({ again: true });
  await field.attempt(["ok"], "prune", "--keep=0", "--same-disk", "--yes");
  if (mostTemporaries > MOST_TEMPORARIES) violations.push(`${mostTemporaries} temporary files piled up`);
  violations.push(...auditStore(field), ...auditIndex(field), ...auditCard(field));
  violations.push(...(await auditDeadLetters(field)));
  return {
    violations,
    struck,
    shots: camera.shots.length,
    reusedNames: camera.shots.length - new Set(camera.shots.map(({ name }) => name)).size,
    stored: field.namesOnDisk().length,
    deadLetters: await field.db.hlen(`{${QUEUE}}:dead`),
    mostTemporaries,
    outcomes: field.outcomes,
  };
}
