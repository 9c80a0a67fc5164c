// When a file counts as one that is stored already, on a real server and on a mount with no change times.
import { chmodSync, cpSync, mkdirSync, readFileSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { startFaultProxy } from "../../support/fault-proxy.ts";
import { davServer, startNginx } from "../../support/store-servers.ts";
import { newServerGroup } from "../../support/test-servers.ts";
import { jpeg, Rig, sha256 } from "../rig.ts";

it("moves no photo again after a chmod or a copy of the card, and a reused name's only once", async () => {
  const rig = await Rig.withRedis();
  const serverGroup = newServerGroup();
  const proxy = await startFaultProxy((await startNginx(serverGroup)).port);
  rig.defer(proxy.stop);
  let bytes = 0;
  proxy.intercept = async (asked, forward) => {
    const answer = await forward(asked);
    bytes += asked.body.length + (answer.body?.length ?? 0);
    return answer;
  };
  Object.assign(rig.env, davServer(proxy.port).env("photos"));
  const size = 200_000;
  async function sync(...args: string[]) {
    bytes = 0;
    return { ...(await rig.json("sync", ...args)), transferred: Math.floor(bytes / size) };
  }

  const paths = rig.photos(5, size);
  expect(await sync()).toMatchObject({ uploaded: 5, transferred: 5 });
  rig.photos(2, size);
  expect(await sync()).toMatchObject({ uploaded: 2, transferred: 2 });
  for (const path of paths) chmodSync(path, 0o600);
  expect(await sync()).toMatchObject({ already_stored: 5, transferred: 0 });
  cpSync(rig.folder, rig.path("copy"), { recursive: true });
  expect(await sync("copy")).toMatchObject({ already_stored: 5, transferred: 0 });
  expect(await rig.json("verify")).toMatchObject({ outcome: "ok", checked: 7 });
});

it("stores a new photo that has the name, size, dates and inode number of an old one", async () => {
  const rig = await Rig.withRedis();
  const card = rig.path("card");
  mkdirSync(card);
  const hashes: string[] = [];
  const identities = new Set<string>();

  /** Like exFAT, this mount has no change times, and numbers its files afresh each time. */
  async function withCard(photo: Buffer, use: () => Promise<void>) {
    utimesSync(rig.photo("Optocamzero_1.jpg", photo), 315_532_800, 315_532_800);
    hashes.push(sha256(photo));
    const server = rig.start(["rclone", "mount", rig.folder, card, "--config=/dev/null"]);
    try {
      await expect.poll(() => readFileSync("/proc/self/mounts", "utf8")).toContain(card);
      const { size, mtimeMs, ctimeMs, ino } = statSync(join(card, "Optocamzero_1.jpg"));
      expect(identities.add([size, mtimeMs, ctimeMs, ino].join()).size).toBe(1);
      await use();
    } finally {
      await rig.run(["fusermount3", "-uz", card]);
      await server.finished;
    }
    expect(Object.values(rig.stored()).sort()).toEqual(hashes.toSorted());
  }

  const second = jpeg(100_000);
  for (const photo of [jpeg(100_000), second]) {
    await withCard(photo, async () => {
      expect(await rig.json("sync", card)).toMatchObject({ uploaded: 1 });
      // The second of these finds the page's digest.
      for (const _ of [1, 2]) expect(await rig.json("sync", card)).toMatchObject({ queued: 0 });
    });
  }
  // One byte, where a scan does not look.
  await withCard(Buffer.from(second).fill("x", 20_000, 20_001), async () => {
    expect(await rig.json("prune", card, "--keep", "0", "--same-disk", "--yes")).toMatchObject({
      deleted: 0,
    });
    expect(await rig.json("verify", card)).toMatchObject({ missing: 1, corrupt: 0 });
    expect(await rig.json("verify", card, "--repair")).toMatchObject({ outcome: "ok", repaired: 1 });
    expect(await rig.json("verify", card)).toMatchObject({ outcome: "ok", checked: 3 });
  });
});
