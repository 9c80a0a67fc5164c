import { expect, it, onTestFinished } from "vitest";
import { CAMPAIGN_TIMEOUT_MS, IS_SOAK, SEED } from "../../support/campaign.ts";
import { ServerGroup } from "../../support/daemon.ts";
import { startSshd } from "../../support/ssh-server.ts";
import { startApache, startNginx, startRadosgw, startRclone } from "../../support/store-servers.ts";
import { runCampaign } from "./campaign.ts";

it.each([
  ["nginx", startNginx],
  ["Apache", startApache],
  ["rclone", startRclone],
  ["OpenSSH", startSshd],
  ["Ceph's S3", startRadosgw],
])(
  "stores each photo once and intact on %s through every fault",
  { timeout: CAMPAIGN_TIMEOUT_MS },
  async (_, start) => {
    const serverGroup = new ServerGroup();
    onTestFinished(() => serverGroup.stop());
    const size = IS_SOAK ? { photos: 2000, passes: 8 } : { photos: 200, passes: 2 };
    const { violations, ...figures } = await runCampaign({
      seed: SEED,
      server: await start(serverGroup),
      ...size,
    });
    if (IS_SOAK || process.env.SEED) console.log(figures);
    expect(violations).toEqual([]);
    expect(Object.entries(figures.injected).filter(([, times]) => times === 0)).toEqual([]);
  },
);
