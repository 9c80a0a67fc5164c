// Sends files to an SFTP store over a link that never stays up for a whole one, while syncs are killed and the
// store loses recent writes. The verdict comes from the server's disk, never from optocam's output.
import * as fs from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, it } from "vitest";
import { CAMPAIGN_TIMEOUT_MS, cutFromBuild, IS_SOAK, SEED, seededRandom } from "../../support/campaign.ts";
import { startRelay } from "../../support/relay.ts";
import { startSshd } from "../../support/ssh-server.ts";
import { newServerGroup } from "../../support/test-servers.ts";
import { piecesOf, recordsIn } from "../manifest/support.ts";
import { contents, jpeg, Rig } from "../rig.ts";

const LARGE_BYTES = 2_000_000;
/** How many bytes the link carries before it drops. */
const BYTES_BEFORE_DROP = [700_000, 1_300_000] as const;
const SYNCS_PER_ROUND = 8;
const HOUR = 3600;

async function runCampaign(rounds: number, edits: [string, string][] = []) {
  const rig = await Rig.withRedis();
  const servers = newServerGroup();
  const random = seededRandom(SEED);
  const sshd = await startSshd(servers, { hasShell: random.chance(0.5) });
  const relay = await startRelay(sshd.port, { bitsPerSecond: 40e6, roundTripMs: 2 });
  rig.defer(relay.stop);
  sshd.trustFrom(rig.home, relay.port);
  Object.assign(rig.env, sshd.env("photos", relay.port));
  rig.store = join(sshd.root, "photos");
  if (edits.length > 0) cutFromBuild(rig, edits);
  const violations: string[] = [];
  const injected = { drops: 0, kills: 0, damagedParts: 0, lostPieces: 0 };

  async function syncUntilDrop(endsInKill: boolean): Promise<void> {
    const goal = relay.totals.up + random.between(...BYTES_BEFORE_DROP);
    const { child, finished } = rig.start(["optocam", "sync"]);
    while (child.exitCode === null && relay.totals.up < goal) await sleep(2);
    if (child.exitCode === null) {
      if (endsInKill) child.kill("SIGKILL");
      relay.goDown("drop");
      injected[endsInKill ? "kills" : "drops"]++;
    }
    await finished;
    relay.comeBack();
    // Spares the campaign the pause before a file's next try.
    await rig.optocam("reclaim", "--min-idle", "0");
  }

  /** A power cut at the server can leave zeros in what was not yet synced. */
  function damagePart(): void {
    const name = rig.temporaries().find((temporary) => temporary.includes("-part."));
    const path = join(rig.store, "cam/.optocam-tmp", name ?? "");
    if (!name || fs.statSync(path).size < 100_000) return;
    fs.writeFileSync(path, Buffer.alloc(random.between(1, 100_000)), { flag: "r+" });
    injected.damagedParts++;
  }

  for (let round = 0; round < rounds && violations.length === 0; round++) {
    rig.photo(`large-${round}.jpg`, jpeg(LARGE_BYTES), HOUR);
    rig.photo(`small-${round}.jpg`, jpeg(random.between(2000, 200_000)), HOUR);
    const taken = contents(rig.folder);
    const missing = () => Object.keys(taken).filter((name) => !rig.storedNames().includes(name));
    for (let syncs = 0; syncs < SYNCS_PER_ROUND && missing().length > 0; syncs++) {
      await syncUntilDrop(syncs === 1 || random.chance(0.2));
      if (injected.damagedParts <= round) damagePart();
    }
    violations.push(...missing().map((name) => `${name} never arrived`));
    for (const name of rig.storedNames()) {
      if (rig.stored()[name] !== taken[name]) violations.push(`${name} is not the photo that was taken`);
    }
    await rig.optocam("sync");
    if (round % 2 === 0) {
      fs.rmSync(piecesOf(rig).at(-1)!);
      injected.lostPieces++;
    }
  }

  rig.photo("last.jpg", jpeg(), HOUR);
  await rig.optocam("sync");
  const records = piecesOf(rig).flatMap(recordsIn);
  for (const [name, hash] of Object.entries(contents(rig.folder))) {
    if (!records.some(({ key, sha256 }) => key === `cam/${name}` && sha256 === hash))
      violations.push(`${name} is not in the manifest`);
  }
  violations.push(...rig.temporaries().map((name) => `${name} was left behind`));
  return { violations, injected };
}

const options = { timeout: CAMPAIGN_TIMEOUT_MS };

it("stores and lists each file whole over a link that keeps dropping", options, async () => {
  const { violations, injected } = await runCampaign(IS_SOAK ? 60 : 2);
  expect(violations, `SEED=${SEED}`).toEqual([]);
  expect(Math.min(...Object.values(injected))).toBeGreaterThan(0);
});

it.each<{ safeguard: string; cut: [string, string]; complaint: RegExp }>([
  {
    safeguard: "resuming",
    cut: ["Math.min(found?.size ?? 0, content.size)", "0"],
    complaint: /large-0.jpg never arrived/,
  },
  {
    safeguard: "the read-back of a part",
    cut: ["if (damagedAt === void 0) return;", "return;"],
    complaint: /large-0.jpg is not the photo/,
  },
  {
    safeguard: "the look for a lost piece of the manifest",
    cut: ["(isLost || !fields.opened)", "!fields.opened"],
    complaint: /is not in the manifest/,
  },
])("notices when $safeguard is taken away", options, async ({ cut, complaint }) => {
  expect((await runCampaign(1, [cut])).violations.join("\n")).toMatch(complaint);
});
