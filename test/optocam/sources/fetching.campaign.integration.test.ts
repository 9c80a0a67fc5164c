// Fetches through cuts, kills and bad reads, while the camera shoots and the folder is pruned.
// The verdict comes from what was written on the camera and what appeared in the folder, never from optocam's output.
import { appendFileSync, readdirSync, readFileSync, renameSync, rmSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, it } from "vitest";
import { CAMPAIGN_TIMEOUT_MS, cutFromBuild, IS_SOAK, SEED, seededRandom } from "../../support/campaign.ts";
import { gif, jpeg, sha256 } from "../rig.ts";
import { laptopAndCamera } from "./rig.ts";

const NAMES = 6;

async function runCampaign(rounds: number, edits: [string, string][] = []) {
  const { rig, camera, relay, shoot, onCamera } = await laptopAndCamera({
    bitsPerSecond: 16e6,
    roundTripMs: 4,
  });
  if (edits.length > 0) cutFromBuild(rig, edits);
  const random = seededRandom(SEED);
  const violations: string[] = [];
  const injected = { cuts: 0, kills: 0, badReads: 0 };
  /** The date of each finished photo, by its hash. */
  const taken = new Map<string, number>();
  const arrived = new Set<string>();
  const pruned = new Set<string>();
  let finishGif: (() => void) | undefined;

  function takePhoto(wantsGif = random.chance(0.3)): void {
    const name = `Optocamzero_${random.between(1, NAMES)}`;
    const date = 1_700_000_000 + taken.size;
    const isGif = !finishGif && wantsGif;
    const bytes = (isGif ? gif : jpeg)(random.pick([200_000, 600_000]));
    taken.set(sha256(bytes), date);
    if (!isGif) {
      shoot(".tmp.jpg", bytes, date);
      renameSync(join(camera.photos, ".tmp.jpg"), join(camera.photos, `${name}.jpg`));
      return;
    }
    const written = random.between(1, bytes.length - 1);
    const path = join(camera.photos, `${name}.gif`);
    shoot(`${name}.gif`, bytes.subarray(0, written));
    finishGif = () => {
      appendFileSync(path, bytes.subarray(written));
      utimesSync(path, date, date);
      finishGif = undefined;
    };
  }

  function audit(): void {
    const present = new Set<string>();
    for (const name of readdirSync(rig.folder).filter((entry) => !entry.startsWith("."))) {
      const path = join(rig.folder, name);
      const hash = sha256(readFileSync(path));
      if (!taken.has(hash)) violations.push(`${name} was never on the camera`);
      else if (statSync(path).mtimeMs !== (taken.get(hash) ?? 0) * 1000)
        violations.push(`${name} lost its date`);
      if (present.has(hash)) violations.push(`${name} is there twice`);
      if (pruned.has(hash)) violations.push(`${name} came back after it was pruned`);
      present.add(hash);
      arrived.add(hash);
    }
    for (const hash of arrived)
      if (!present.has(hash) && !pruned.has(hash)) violations.push(`${hash} left the folder`);
  }

  const syncToEnd = async () => {
    camera.replaceApplet("tail", `$real "$@"`);
    await rig.optocam("sync", "--settle", "1h");
    audit();
  };

  for (let round = 0; round < rounds; round++) {
    if (random.chance(0.5)) finishGif?.();
    for (let shots = random.between(1, 3); shots > 0; shots--) takePhoto();
    // So that even a short run syncs beside an unfinished file, and prunes a photo that the camera still has.
    const prunesAll = round % 8 === 1;
    if (prunesAll) for (const wantsGif of [false, true]) takePhoto(wantsGif);
    // A card that gives a wrong byte keeps the length, and often the structure.
    const readsBadly = round % 4 === 0;
    camera.replaceApplet("tail", readsBadly ? `$real "$@" | tr a b` : `$real "$@"`);
    injected.badReads += Number(readsBadly);
    const running = rig.start(["optocam", random.pick(["sync", "work"]), "--settle", "1h"]);
    let isOver = false;
    void running.finished.then(() => {
      isOver = true;
    });
    const afterBytes = async (count: number) => {
      const [goal, deadline] = [relay.totals.down + count, Date.now() + 1500];
      while (!isOver && relay.totals.down < goal && Date.now() < deadline) await sleep(2);
      return !isOver;
    };
    for (
      let cuts = random.between(0, 3);
      cuts > 0 && (await afterBytes(random.between(500, 300_000)));
      cuts--
    ) {
      relay.goDown("drop");
      await sleep(random.between(0, 200));
      relay.comeBack();
      injected.cuts++;
    }
    injected.kills += Number(await afterBytes(readsBadly ? 1.5e6 : random.between(500, 700_000)));
    running.child.kill("SIGKILL");
    await running.finished;
    audit();
    if (!prunesAll && !random.chance(0.3)) continue;
    await syncToEnd();
    for (const name of readdirSync(rig.folder).filter(
      (entry) => !entry.startsWith(".") && (prunesAll || random.chance(0.5)),
    )) {
      pruned.add(sha256(readFileSync(join(rig.folder, name))));
      rmSync(join(rig.folder, name));
    }
  }

  finishGif?.();
  const before = onCamera();
  await syncToEnd();
  for (const [name, hash] of Object.entries(onCamera())) {
    if (!arrived.has(hash)) violations.push(`${name} never arrived`);
    if (before[name] !== hash || !taken.has(hash)) violations.push(`${name} was changed on the camera`);
  }
  if (readdirSync(rig.folder).some((name) => name.startsWith("."))) violations.push("parts were left behind");
  return { violations, injected };
}

it("fetches each photo whole and once, through cuts, kills and bad reads", {
  timeout: CAMPAIGN_TIMEOUT_MS,
}, async () => {
  const { violations, injected } = await runCampaign(IS_SOAK ? 200 : 12);
  expect(violations, `SEED=${SEED}`).toEqual([]);
  expect(Math.min(...Object.values(injected))).toBeGreaterThan(0);
});

it.each<{ safeguard: string; cut: [string, string]; rounds: number; complaint: string }>([
  {
    safeguard: "the hash check",
    cut: ["result.sha256 === sha256", "true"],
    rounds: 5,
    complaint: "was never on the camera",
  },
  {
    safeguard: "the wait for an unfinished file",
    cut: ['completeness !== "whole" && !isSettled', "false"],
    rounds: 2,
    complaint: "was never on the camera",
  },
  {
    safeguard: "the record of what was fetched",
    cut: ["await look.record.add(", "void ("],
    rounds: 2,
    complaint: "came back after it was pruned",
  },
])(
  "catches a build without $safeguard",
  { timeout: CAMPAIGN_TIMEOUT_MS },
  async ({ cut, rounds, complaint }) => {
    const { violations } = await runCampaign(rounds, [cut]);
    expect(violations.join("\n")).toContain(complaint);
  },
);
