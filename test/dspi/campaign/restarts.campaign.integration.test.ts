import { expect, it } from "vitest";
import { CAMPAIGN_TIMEOUT_MS, SEED } from "../../support/campaign.ts";
import { DIALECTS } from "../rig.ts";
import { runRestarts } from "./restarts.ts";

const options = { timeout: CAMPAIGN_TIMEOUT_MS };

it.each(DIALECTS)("protects a tweeter wherever %s firmware restarts", options, async (dialect) => {
  const { violations, restarts } = await runRestarts({ dialect, seed: SEED });
  expect(violations).toEqual([]);
  expect(restarts).toBeGreaterThan(5);
});

it("notices when a change does not look for lost settings", options, async () => {
  const without: [string, string][] = [["if (lost) throw new StateLost(", "if (false) throw new StateLost("]];
  const { violations } = await runRestarts({ dialect: "paged", seed: SEED, without });
  expect(violations).toContain("the tweeter played unprotected");
});
