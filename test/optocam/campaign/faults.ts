// What goes wrong. Each fault mends what it broke before it resolves, and gives false if it missed its moment.
import * as fs from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { IS_SOAK, type seededRandom } from "../../support/campaign.ts";
import { contents, QUEUE, sha256 } from "../rig.ts";
import type { Shot } from "./camera.ts";
import { BLOCKED, DAMAGED, type Environment, within } from "./environment.ts";
import type { LinkProxy } from "./link-proxy.ts";

type Fault = (environment: Environment, random: ReturnType<typeof seededRandom>) => Promise<unknown>;

const MINUTE_MS = 60_000;
const WAIT_MS = 20_000;
const LOCK_MS = 30_000;

const outage = ({ between }: ReturnType<typeof seededRandom>) => delay(between(100, 700));

async function drop(link: LinkProxy, random: ReturnType<typeof seededRandom>): Promise<void> {
  link.state = random.pick(["down", "losingReplies"] as const);
  if (link.state === "down") link.cut();
  await outage(random);
  link.state = "up";
}

function imageId(environment: Environment, name: string): string {
  const { id } = JSON.parse(fs.readFileSync(environment.path(".local/state/optocam/camera.json"), "utf8"));
  return `cam-${id.slice(0, 6)}/${name}`;
}

/** The name in the store that holds this shot. */
async function storedAs(
  environment: Environment,
  { name, sha256: wanted }: Shot,
): Promise<string | undefined> {
  await environment.bucket?.copy();
  return environment
    .namesOnDisk()
    .filter((other) => other.replace(/-[0-9a-f]+\./, ".") === name)
    .find((other) => sha256(fs.readFileSync(join(environment.disk, "cam", other))) === wanted);
}

const isCurrent = async (environment: Environment, shot: Shot) =>
  (await environment.db.hget(`{${QUEUE}}:index`, imageId(environment, shot.name)))?.includes(shot.sha256);

const prune = (environment: Environment, keep: number) =>
  environment.attempt(["ok", "failed", "unreachable"], "prune", `--keep=${keep}`, "--same-disk", "--yes");

/** These happen while the camera shoots, two at a time. */
export const RANDOM_FAULTS = {
  async kill(environment, { chance }) {
    const isWriting = await within(1000, () => environment.isUploading());
    const isPowerCut = chance(0.5);
    for (const { child } of environment.workers) if (isPowerCut || chance(0.5)) child.kill("SIGKILL");
    return isWriting;
  },

  async freeze(environment, random) {
    await within(1000, () => environment.isUploading());
    const child = random.pick([...environment.workers])?.child;
    child?.kill("SIGSTOP");
    await delay(random.between(200, IS_SOAK ? 3000 : 1000));
    return child?.kill("SIGCONT") ?? false;
  },

  /** A power cut can also take the last writes with it. */
  async restartRedis(environment, random) {
    await environment.redis.kill();
    const file = environment.appendOnlyFile();
    if (random.chance(0.5))
      fs.truncateSync(file, Math.max(0, fs.statSync(file).size - random.between(1, 50_000)));
    await outage(random);
    await environment.redis.start();
  },

  async flushRedis(environment) {
    await Promise.all([environment.db.flushall(), environment.db.script("FLUSH")]);
  },

  async exhaustRedis(environment, random) {
    await environment.db.config("SET", "maxmemory", "1");
    await outage(random);
    await environment.db.config("SET", "maxmemory", "0");
  },

  dropLink: ({ link }, random) => drop(link, random),

  dropStoreLink: ({ storeLink }, random) => drop(storeLink!, random),

  /** The camera joins a network whose login page answers 200 to everything. */
  async portal({ storeLink }, random) {
    const link = storeLink!;
    const before = link.portalAnswers;
    link.state = "portal";
    link.cut();
    await outage(random);
    link.state = "up";
    link.cut();
    return link.portalAnswers > before;
  },

  /** Every look finds a recording that ends in a whole frame. The audit allows only all of it in the store. */
  record: ({ camera }, { between }) =>
    camera.shoot(`clip-${camera.shots.length}.mjpeg`, { frames: between(10, 30) }),

  async jumpClock(environment, { pick }) {
    const offsets = [0, 20, 90, 180].map((minutes) => -minutes * MINUTE_MS);
    environment.set({
      clockOffsetMs: pick(offsets.filter((offset) => offset !== environment.clockOffsetMs)),
    });
  },

  async fillStore(environment, random) {
    environment.set({ fullAt: random.pick(["writev", "fsync", "link"] as const) });
    await outage(random);
    environment.set({ fullAt: undefined });
  },

  /** Open files stay with the disk, and the path leads to an empty directory, as after `umount --lazy`. */
  async unmountStore(environment, random) {
    environment.disk = environment.path("unmounted");
    fs.renameSync(environment.store, environment.disk);
    fs.mkdirSync(environment.store);
    await outage(random);
    const mountPoint = environment.path("mount-point");
    fs.renameSync(environment.store, mountPoint);
    fs.renameSync(environment.disk, environment.store);
    environment.disk = environment.store;
    const strays = Object.keys(contents(mountPoint));
    if (strays.length > 0) environment.violations.push(`written to the bare mount point: ${strays}`);
    fs.rmSync(mountPoint, { recursive: true });
  },

  /** A photo that the store will not take, and another program's entry for a file that is not ours to send. */
  async addBadEntries(environment) {
    const name = `${BLOCKED}/${environment.camera.shots.length}.jpg`;
    await environment.camera.shoot(name);
    await environment.xadd(`outside-${name}`, environment.path("clock-and-disk.json")).catch(() => {});
  },
} satisfies Record<string, Fault>;

/** These are aimed at one photo, and need Redis and the store to work meanwhile. */
export const TARGETED_FAULTS = {
  /** Another program holds a photo's lock from before it is taken. */
  async foreignLock(environment) {
    const { camera, db } = environment;
    const name = camera.nextName();
    const key = `lock:${imageId(environment, name)}`;
    if (!(await db.set(key, "rival", "EX", 3600 * 4, "NX"))) return false;
    const shot = await camera.shoot(name);
    const isDeferred = async () =>
      (await db.hvals(`{${QUEUE}}:entries`)).some((state) => JSON.parse(state).reason?.includes(key));
    const wasTried = await within(
      WAIT_MS,
      async () => (await storedAs(environment, shot)) ?? (await isDeferred()),
    );
    if (await storedAs(environment, shot))
      environment.violations.push(`${name} was stored under another's lock`);
    await db.del(key);
    return wasTried;
  },

  /** A worker freezes with a commit on its way. Its lock runs out, the name is reused, and then it wakes. */
  async freezePastLock(environment, { chance }) {
    const { camera, link, db } = environment;
    const name = camera.nextName();
    const shooting = camera.shoot(name);
    const held = await link.hold(new RegExp(`"stored".*${camera.shots.at(-1)!.sha256}`), WAIT_MS);
    const older = await shooting;
    if (!held) return false;
    const worker = [...environment.workers].find(({ child }) => held.request.includes(`-${child.pid}-`));
    worker?.child.kill("SIGSTOP");
    if (IS_SOAK && chance(0.1)) await delay(LOCK_MS + 1000);
    else await db.pexpire(`lock:${imageId(environment, name)}`, 1);
    camera.delete(older);
    const newer = await camera.shoot(name);
    const wasOvertaken = await within(WAIT_MS, () => isCurrent(environment, newer));
    held.release();
    worker?.child.kill("SIGCONT");
    return wasOvertaken;
  },

  /** A photo's inode or content cannot be read for a while. The others must go, and the operator must be told. */
  async damageCard(environment, { pick }) {
    const { camera, violations } = environment;
    const name = `${DAMAGED}-${camera.shots.length}.jpg`;
    environment.damageCard({ [pick(["lstatSync", "openSync"])]: { [name]: "EIO" } });
    await camera.shoot(name);
    const later = await camera.shoot(camera.nextName());
    const isReported = async () =>
      (await environment.attempt(["ok", "failed"], "status", "--check")).unreadable > 0 ||
      environment.db.hexists(`{${QUEUE}}:dead`, imageId(environment, name));
    if (!(await within(WAIT_MS, isReported))) violations.push(`status never told of ${name}`);
    const hasGone = await within(WAIT_MS, () => isCurrent(environment, later));
    environment.damageCard({});
    // As fsck or chmod would, which gives a dead letter a new chance.
    fs.chmodSync(join(environment.folder, name), 0o600);
    return hasGone;
  },

  /** A stored copy decays while the card still has the photo, and then the card is pruned. */
  async corruptCopy(environment) {
    const shot = await environment.camera.shoot(environment.camera.nextName());
    if (!(await within(WAIT_MS, () => isCurrent(environment, shot)))) return false;
    const name = (await storedAs(environment, shot))!;
    environment.corrupted.add(name);
    if (environment.bucket) await environment.bucket.overwrite(`cam/${name}`, "rot");
    else fs.writeFileSync(join(environment.disk, "cam", name), "rot", { flag: "r+" });
    await prune(environment, 0);
    if (!fs.existsSync(join(environment.folder, shot.name)) && !(await storedAs(environment, shot)))
      environment.violations.push(`prune removed the only copy of ${shot.name}`);
    // A kept photo with a high number would end the reuse of names.
    await environment.attempt(["ok", "failed", "unreachable"], "verify", "--repair");
    return true;
  },
} satisfies Record<string, Fault>;

/** With nothing kept, the camera's next start reuses names. */
export const pruneSome: Fault = (environment, { pick }) => prune(environment, pick([0, 0, 1, 20]));
