// What goes wrong. Each fault mends what it broke before it resolves, and gives false if it missed its moment.
import * as fs from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { type dice, IS_SOAK } from "../../support/campaign.ts";
import { contents, QUEUE, sha256 } from "../rig.ts";
import type { Shot } from "./camera.ts";
import { BLOCKED, DAMAGED, type Field, within } from "./field.ts";
import type { Link } from "./link.ts";

type Fault = (field: Field, roll: ReturnType<typeof dice>) => Promise<unknown>;

const MINUTE_MS = 60_000;
const PATIENCE_MS = 20_000;
const LOCK_MS = 30_000;

const outage = ({ between }: ReturnType<typeof dice>) => delay(between(100, 700));

async function drop(link: Link, roll: ReturnType<typeof dice>): Promise<void> {
  link.state = roll.pick(["down", "deaf"] as const);
  if (link.state === "down") link.cut();
  await outage(roll);
  link.state = "up";
}

function imageId(field: Field, name: string): string {
  const { id } = JSON.parse(fs.readFileSync(field.path(".local/state/optocam/camera.json"), "utf8"));
  return `cam-${id.slice(0, 6)}/${name}`;
}

/** The name in the store that holds this shot. */
async function storedAs(field: Field, { name, sha256: wanted }: Shot): Promise<string | undefined> {
  await field.bucket?.copy();
  return field
    .namesOnDisk()
    .filter((other) => other.replace(/-[0-9a-f]+\./, ".") === name)
    .find((other) => sha256(fs.readFileSync(join(field.disk, "cam", other))) === wanted);
}

const isCurrent = async (field: Field, shot: Shot) =>
  (await field.db.hget(`{${QUEUE}}:index`, imageId(field, shot.name)))?.includes(shot.sha256);

const prune = (field: Field, keep: number) =>
  field.attempt(["ok", "failed", "unreachable"], "prune", `--keep=${keep}`, "--same-disk", "--yes");

/** These strike while the camera shoots, two at a time. */
export const BLOWS = {
  async kill(field, { chance }) {
    const isWriting = await within(1000, () => field.isUploading());
    const isPowerCut = chance(0.5);
    for (const { child } of field.workers) if (isPowerCut || chance(0.5)) child.kill("SIGKILL");
    return isWriting;
  },

  async freeze(field, roll) {
    await within(1000, () => field.isUploading());
    const child = roll.pick([...field.workers])?.child;
    child?.kill("SIGSTOP");
    await delay(roll.between(200, IS_SOAK ? 3000 : 1000));
    return child?.kill("SIGCONT") ?? false;
  },

  /** A power cut can also take the last writes with it. */
  async restartRedis(field, roll) {
    await field.redis.kill();
    const file = field.appendOnlyFile();
    if (roll.chance(0.5))
      fs.truncateSync(file, Math.max(0, fs.statSync(file).size - roll.between(1, 50_000)));
    await outage(roll);
    await field.redis.start();
  },

  async flushRedis(field) {
    await Promise.all([field.db.flushall(), field.db.script("FLUSH")]);
  },

  async exhaustRedis(field, roll) {
    await field.db.config("SET", "maxmemory", "1");
    await outage(roll);
    await field.db.config("SET", "maxmemory", "0");
  },

  dropLink: ({ link }, roll) => drop(link, roll),

  dropStoreLink: ({ storeLink }, roll) => drop(storeLink!, roll),

  /** The camera joins a network whose login page answers 200 to everything. */
  async portal({ storeLink }, roll) {
    const link = storeLink!;
    const before = link.portalAnswers;
    link.state = "portal";
    link.cut();
    await outage(roll);
    link.state = "up";
    link.cut();
    return link.portalAnswers > before;
  },

  /** Every look finds a recording that ends in a whole frame. The audit allows only all of it in the store. */
  record: ({ camera }, { between }) =>
    camera.shoot(`clip-${camera.shots.length}.mjpeg`, { frames: between(10, 30) }),

  async jumpClock(field, { pick }) {
    const offsets = [0, 20, 90, 180].map((minutes) => -minutes * MINUTE_MS);
    field.set({ clockOffsetMs: pick(offsets.filter((offset) => offset !== field.clockOffsetMs)) });
  },

  async fillStore(field, roll) {
    field.set({ fullAt: roll.pick(["writev", "fsync", "link"] as const) });
    await outage(roll);
    field.set({ fullAt: undefined });
  },

  /** Open files stay with the disk, and the path leads to an empty directory, as after `umount --lazy`. */
  async unmountStore(field, roll) {
    field.disk = field.path("unmounted");
    fs.renameSync(field.store, field.disk);
    fs.mkdirSync(field.store);
    await outage(roll);
    const mountPoint = field.path("mount-point");
    fs.renameSync(field.store, mountPoint);
    fs.renameSync(field.disk, field.store);
    field.disk = field.store;
    const strays = Object.keys(contents(mountPoint));
    if (strays.length > 0) field.violations.push(`written to the bare mount point: ${strays}`);
    fs.rmSync(mountPoint, { recursive: true });
  },

  /** A photo that the store will not take, and another program's entry for a file that is not ours to send. */
  async poison(field) {
    const name = `${BLOCKED}/${field.camera.shots.length}.jpg`;
    await field.camera.shoot(name);
    await field.xadd(`outside-${name}`, field.path("board.json")).catch(() => {});
  },
} satisfies Record<string, Fault>;

/** These are aimed at one photo, and need Redis and the store to work meanwhile. */
export const AMBUSHES = {
  /** Another program holds a photo's lock from before it is taken. */
  async rivalLock(field) {
    const { camera, db } = field;
    const name = camera.nextName();
    const key = `lock:${imageId(field, name)}`;
    if (!(await db.set(key, "rival", "EX", 3600 * 4, "NX"))) return false;
    const shot = await camera.shoot(name);
    const isTurnedAway = async () =>
      (await db.hvals(`{${QUEUE}}:entries`)).some((state) => JSON.parse(state).reason?.includes(key));
    const wasTried = await within(
      PATIENCE_MS,
      async () => (await storedAs(field, shot)) ?? (await isTurnedAway()),
    );
    if (await storedAs(field, shot)) field.violations.push(`${name} was stored under another's lock`);
    await db.del(key);
    return wasTried;
  },

  /** A worker freezes with a commit on its way. Its lock runs out, the name is reused, and then it wakes. */
  async freezePastLock(field, { chance }) {
    const { camera, link, db } = field;
    const name = camera.nextName();
    const shooting = camera.shoot(name);
    const held = await link.hold(new RegExp(`"stored".*${camera.shots.at(-1)!.sha256}`), PATIENCE_MS);
    const older = await shooting;
    if (!held) return false;
    const worker = [...field.workers].find(({ child }) => held.request.includes(`-${child.pid}-`));
    worker?.child.kill("SIGSTOP");
    if (IS_SOAK && chance(0.1)) await delay(LOCK_MS + 1000);
    else await db.pexpire(`lock:${imageId(field, name)}`, 1);
    camera.delete(older);
    const newer = await camera.shoot(name);
    const wasOvertaken = await within(PATIENCE_MS, () => isCurrent(field, newer));
    held.release();
    worker?.child.kill("SIGCONT");
    return wasOvertaken;
  },

  /** A photo's inode or content cannot be read for a while. The others must go, and the operator must be told. */
  async damageCard(field, { pick }) {
    const { camera, violations } = field;
    const name = `${DAMAGED}-${camera.shots.length}.jpg`;
    field.damageCard({ [pick(["lstatSync", "openSync"])]: { [name]: "EIO" } });
    await camera.shoot(name);
    const later = await camera.shoot(camera.nextName());
    const isReported = async () =>
      (await field.attempt(["ok", "failed"], "status", "--check")).unreadable > 0 ||
      field.db.hexists(`{${QUEUE}}:dead`, imageId(field, name));
    if (!(await within(PATIENCE_MS, isReported))) violations.push(`status never told of ${name}`);
    const hasGone = await within(PATIENCE_MS, () => isCurrent(field, later));
    field.damageCard({});
    // As fsck or chmod would, which gives a dead letter a new chance.
    fs.chmodSync(join(field.folder, name), 0o600);
    return hasGone;
  },

  /** A stored copy decays while the card still has the photo, and then the card is pruned. */
  async rot(field) {
    const shot = await field.camera.shoot(field.camera.nextName());
    if (!(await within(PATIENCE_MS, () => isCurrent(field, shot)))) return false;
    const name = (await storedAs(field, shot))!;
    field.rotten.add(name);
    if (field.bucket) await field.bucket.overwrite(`cam/${name}`, "rot");
    else fs.writeFileSync(join(field.disk, "cam", name), "rot", { flag: "r+" });
    await prune(field, 0);
    if (!fs.existsSync(join(field.folder, shot.name)) && !(await storedAs(field, shot)))
      field.violations.push(`prune removed the only copy of ${shot.name}`);
    // A kept photo with a high number would end the reuse of names.
    await field.attempt(["ok", "failed", "unreachable"], "verify", "--repair");
    return true;
  },
} satisfies Record<string, Fault>;

/** With nothing kept, the camera's next start reuses names. */
export const pruneSome: Fault = (field, { pick }) => prune(field, pick([0, 0, 1, 20]));
