import { expect, it } from "vitest";
import { CAMPAIGN_TIMEOUT_MS, IS_SOAK, SEED } from "../../support/campaign.ts";
import { type FaultName, runCampaign } from "./campaign.ts";

const options = { timeout: CAMPAIGN_TIMEOUT_MS };

it("stores each photo once and intact through every fault", options, async () => {
  const size = IS_SOAK ? { photos: 10_000, passes: 30 } : { photos: 300, passes: 2 };
  const { violations, ...figures } = await runCampaign({ seed: SEED, ...size });
  if (IS_SOAK || process.env.SEED) console.log(figures);
  expect(violations).toEqual([]);
  expect(figures.shots).toBeGreaterThanOrEqual(size.photos);
  expect(Object.entries(figures.injected).filter(([, times]) => times === 0)).toEqual([]);
  expect(Math.min(figures.reusedNames, figures.deadLetters)).toBeGreaterThan(0);
});

it.each<{ safeguard: string; fault: FaultName; cut: [string, string]; complaint: RegExp }>([
  {
    safeguard: "the lock",
    fault: "foreignLock",
    cut: ["ARGV[1], 'NX', 'PX'", "ARGV[1], 'PX'"],
    complaint: /stored under another's lock/,
  },
  {
    safeguard: "the version check",
    fault: "freezePastLock",
    cut: ["version < current.version or", "false and"],
    complaint: /an older .* became current/,
  },
  {
    safeguard: "prune's comparison",
    fault: "corruptCopy",
    cut: ["stored.sha256 !== await", "!await"],
    complaint: /prune removed the only copy/,
  },
])("notices when $safeguard is taken away", options, async ({ fault, cut, complaint }) => {
  const { violations } = await runCampaign({
    seed: SEED,
    photos: 0,
    passes: 1,
    only: fault,
    without: [cut],
  });
  expect(violations.join("\n")).toMatch(complaint);
});
