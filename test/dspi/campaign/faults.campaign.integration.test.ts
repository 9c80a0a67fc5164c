import { expect, it } from "vitest";
import { CAMPAIGN_TIMEOUT_MS, IS_SOAK, SEED } from "../../support/campaign.ts";
import { DIALECTS } from "../rig.ts";
import { runCampaign } from "./campaign.ts";

const options = { timeout: CAMPAIGN_TIMEOUT_MS };

it.each(DIALECTS)("gives only true answers through faults on %s firmware", options, async (dialect) => {
  const jobs = IS_SOAK ? 5000 : 120;
  const { violations, ...figures } = await runCampaign({
    dialect,
    seed: SEED + DIALECTS.indexOf(dialect),
    jobs,
  });
  if (IS_SOAK) console.log(dialect, figures);
  expect(violations).toEqual([]);
  expect(figures.outcomes.ok).toBeGreaterThan(jobs / 3);
  expect(Math.min(figures.lineFaults, figures.ownerKills, figures.unplugs, figures.restarts)).toBeGreaterThan(
    0,
  );
});

it("notices when the fence is taken away", options, async () => {
  const without: [string, string][] = [
    ["for (let fences = this.unansweredLengths.has(0) ? 2 : 1;", "for (let fences = 0;"],
  ];
  const { violations } = await runCampaign({
    dialect: "paged",
    seed: SEED,
    jobs: 64,
    faultRate: 0.015,
    restarts: false,
    without,
  });
  expect(violations.join("\n")).toMatch(/another's reply|was refused|not loaded/);
});

it("notices when a slot load is not muted", options, async () => {
  const without: [string, string][] = [["const attempts = needsMute ?", "const attempts = false ?"]];
  const { violations } = await runCampaign({ dialect: "flat", seed: SEED, jobs: 48, faultRate: 0, without });
  expect(violations).toContain("the volume rose");
});

it("notices when the port's lock is taken away", options, async () => {
  const without: [string, string][] = [
    // Each client gets an owner of its own.
    ["socketPrefix = ({ key }) => ", "socketPrefix = ({ key }) => (process.env.CALLER ??= process.pid) + "],
    ["if (holder) throw ", "if (false) throw "],
    ["baudRate: baud", "baudRate: baud, lock: false"],
  ];
  const { violations } = await runCampaign({
    dialect: "paged",
    seed: SEED,
    jobs: 32,
    faultRate: 0,
    restarts: false,
    without,
  });
  expect(violations.join("\n")).toMatch(
    /another's reply|was refused|not loaded|changed the device|not active|stayed locked/,
  );
});
