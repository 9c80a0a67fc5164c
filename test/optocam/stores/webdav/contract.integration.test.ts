import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { contentOf } from "../../../../src/optocam/stores/store.ts";
import { ServerGroup } from "../../../support/daemon.ts";
import {
  DAV_LOGIN,
  type StoreServer,
  startApache,
  startNginx,
  startRclone,
} from "../../../support/store-servers.ts";
import { Rig } from "../../rig.ts";
import { newFolder, storeContract, storedIn, storeOf, transfer } from "../contract.ts";
import { resumeContract, zeroSomeBytes } from "../resume-contract.ts";

const serverGroup = new ServerGroup();
afterAll(() => serverGroup.stop());

describe.each([
  ["nginx", startNginx],
  ["Apache", startApache],
  ["rclone", startRclone],
])("%s", (name, start) => {
  let server: StoreServer & { root: string };
  beforeAll(async () => {
    server = await start(serverGroup);
  });

  storeContract({
    keepsDates: name === "nginx",
    prepare: (rig) => Object.assign(rig.env, server.env(newFolder())),
    async tamper({ env }, key, body) {
      const authorization = `Basic ${Buffer.from(`${DAV_LOGIN.user}:${DAV_LOGIN.password}`).toString("base64")}`;
      const url = `${env.OPTOCAM_TO.replace(`${DAV_LOGIN.user}@`, "")}/${key}`;
      const reply = await fetch(url, { method: body ? "PUT" : "DELETE", body, headers: { authorization } });
      expect(reply.ok).toBe(true);
    },
  });

  if (name === "Apache") {
    resumeContract({
      keepsDates: false,
      prepare(rig) {
        const folder = newFolder();
        rig.store = join(server.root, folder);
        Object.assign(rig.env, server.env(folder));
      },
      damagePart: ({ store }, part) => zeroSomeBytes(join(store, part)),
    });
  }

  it("treats a folder's name as taken", async () => {
    const rig = new Rig();
    Object.assign(rig.env, server.env(newFolder()));
    const store = await storeOf(rig);
    const content = contentOf(Buffer.from("photo"));
    await store.put("cam/a.jpg/b.jpg", content, transfer);
    expect(await store.put("cam/a.jpg", content, transfer)).toBe("different");
    expect(await storedIn(rig)).toEqual({ "a.jpg/b.jpg": content.sha256 });
  });

  it("names a wrong password, hides it, and fails no photo", async () => {
    const rig = await Rig.withRedis();
    Object.assign(rig.env, server.env(newFolder()), { OPTOCAM_TO_PASSWORD: "not-the-password" });
    rig.photos(2, 3_000_000);
    const sync = await rig.optocam("sync", "--json", "--trace", "--max-retries", "1");
    expect(sync.json).toMatchObject({ outcome: "unreachable", failed: 0, dead: 0 });
    expect(sync.json.hint).toContain("OPTOCAM_TO_PASSWORD");
    expect(sync.stdout + sync.stderr).not.toContain("not-the-password");
  });
});
