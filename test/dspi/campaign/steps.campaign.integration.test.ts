import { expect, it } from "vitest";
import { CAMPAIGN_TIMEOUT_MS, IS_SOAK, SEED } from "../../support/campaign.ts";
import { DIALECTS } from "../rig.ts";
import { EVERY_ROUND, type Round, runSteps } from "./steps.ts";

const options = { timeout: CAMPAIGN_TIMEOUT_MS };

it.each(DIALECTS)("takes no step twice and loses none on %s firmware", options, async (dialect) => {
  const rounds = Array(IS_SOAK ? 8 : 1)
    .fill(EVERY_ROUND)
    .flat();
  const { violations, faultCount } = await runSteps(
    { dialect, seed: SEED + DIALECTS.indexOf(dialect) },
    rounds,
  );
  if (IS_SOAK) console.log(dialect, { rounds: rounds.length, faultCount });
  expect(violations).toEqual([]);
  expect(faultCount).toBeGreaterThan(rounds.length * 0.8);
});

it.each<{ what: string; cut: string; way: "shell" | "http" }>([
  { what: "the HTTP server", cut: "!isIdempotent(kind, input)", way: "http" },
  { what: "a command", cut: "error.hadStarted", way: "shell" },
])("notices when $what sends a step again after its owner has died", options, async ({ cut, way }) => {
  const steps = ["volume", "toggle", "next"] as const;
  const rounds = steps.map((step): Round => ({ step, fault: "ownerKilled", presses: [way] }));
  const { violations } = await runSteps({ dialect: "paged", seed: SEED, without: [[cut, "false"]] }, rounds);
  expect(violations.map((violation) => violation.split(" ")[0])).toEqual(steps);
});
