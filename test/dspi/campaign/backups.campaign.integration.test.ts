import { expect, it } from "vitest";
import { CAMPAIGN_TIMEOUT_MS, IS_SOAK, SEED } from "../../support/campaign.ts";
import { DIALECTS } from "../rig.ts";
import { runBackups, seededRounds } from "./backups.ts";

const options = { timeout: CAMPAIGN_TIMEOUT_MS };

it.each(DIALECTS)(
  "backs up and restores every slot through faults on %s firmware",
  options,
  async (dialect) => {
    const seed = SEED + DIALECTS.indexOf(dialect);
    const rounds = seededRounds(seed, IS_SOAK ? 42 : 4);
    const { violations, faultCount } = await runBackups({ dialect, seed }, rounds);
    if (IS_SOAK) console.log(dialect, { rounds: rounds.length, faultCount });
    expect(violations).toEqual([]);
    expect(faultCount).toBeGreaterThan(rounds.length);
  },
);

const NO_RESTART_CHECK: [string, string] = ['throw new StateLost("the mute")', "void 0"];
const HARMLESS = "split,ms=1";

it.each<{ safeguard: string; cut: [string, string]; backup?: string; restore?: string; violation: RegExp }>([
  {
    safeguard: "a backup's check for a restart",
    cut: NO_RESTART_CHECK,
    backup: "restart,ms=0,on=PRESET_LOAD",
    violation: /a backup was heard/,
  },
  {
    safeguard: "the mute after a restart",
    cut: ["outcome instanceof StateLost && muting.staysMutedOnFailure", "false"],
    backup: "restart,ms=0,on=PRESET_LOAD",
    violation: /left another slot playing/,
  },
  {
    safeguard: "a repeated backup's care for the mute",
    cut: ["log: isLeftMuted ? void 0 : log", "log"],
    backup: "kill,on=PRESET_LOAD",
    violation: /left another slot playing/,
  },
  {
    safeguard: "a restore's check for a restart",
    cut: NO_RESTART_CHECK,
    restore: "restart,ms=0,on=PRESET_SAVE",
    violation: /the restored slots differ/,
  },
  {
    safeguard: "the return of unsaved edits",
    cut: ["await restoreEdits(device, now, liveBulk)", "[]"],
    violation: /lost the unsaved edits/,
  },
])("notices when $safeguard is taken away", options, async ({ cut, violation, ...faults }) => {
  const round = { backup: faults.backup ?? HARMLESS, restore: faults.restore ?? HARMLESS };
  const { violations } = await runBackups({ dialect: "paged", seed: SEED, without: [cut] }, [round]);
  expect(violations.join("\n")).toMatch(violation);
});
