// `verify` against real servers and mounts.
import { readFileSync, rmSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { startFaultProxy } from "../../support/fault-proxy.ts";
import { davServer, startNginx, startRadosgw } from "../../support/store-servers.ts";
import { newServerGroup } from "../../support/test-servers.ts";
import { mountFolder } from "../fuse-mount.ts";
import { Rig } from "../rig.ts";

const DAY = 86_400;

it("dates a copy on nginx, which takes a date only with an upload, while the card has the photo", async () => {
  const rig = await Rig.withRedis();
  const nginx = await startNginx(newServerGroup());
  Object.assign(rig.env, davServer(nginx.port).env("photos"));
  const [kept = "", pruned = ""] = rig.photos(2, 2000, 90 * DAY);
  await rig.json("sync");
  const copies = [1, 2].map((n) => join(nginx.root, `photos/cam/Optocamzero_${n}.jpg`));
  for (const copy of copies) utimesSync(copy, new Date(), new Date());
  rmSync(pruned);
  expect(await rig.json("verify", "--repair")).toMatchObject({ outcome: "ok", dated: 1, undated: 1 });
  expect(statSync(kept).mtimeMs - statSync(copies[0]!).mtimeMs).toBeLessThan(1000);
  expect(statSync(copies[0]!).mtimeMs).toBeLessThanOrEqual(statSync(kept).mtimeMs);
  expect(await rig.json("verify")).toMatchObject({ outcome: "ok", checked: 2 });
});

it("repairs the other photos when the store will not give one, and leaves that one alone", async () => {
  const rig = await Rig.withRedis();
  const nginx = await startNginx(newServerGroup());
  const proxy = await startFaultProxy(nginx.port);
  rig.defer(proxy.stop);
  Object.assign(rig.env, davServer(proxy.port).env("photos"));
  rig.photos(3);
  await rig.json("sync");
  rmSync(join(nginx.root, "photos/cam/Optocamzero_2.jpg"));
  proxy.intercept = (asked, forward) => (asked.path.endsWith("_1.jpg") ? { status: 500 } : forward(asked));
  proxy.seen.length = 0;
  expect(await rig.json("verify", "--repair")).toMatchObject({
    outcome: "failed",
    unreadable: 1,
    repaired: 1,
  });
  expect(proxy.seen.filter(({ path }) => path.endsWith("_1.jpg"))).toMatchObject([{ method: "GET" }]);
});

it("goes on past archived S3 objects, and indexes them by their metadata", async () => {
  const rig = await Rig.withRedis();
  const server = await startRadosgw(newServerGroup());
  // With a manifest, the repair would have nothing to index.
  let takesManifest = false;
  const refusal = (code: string) => ({
    status: 403,
    body: Buffer.from(`<Error><Code>${code}</Code></Error>`),
  });
  const proxy = await startFaultProxy(server.port, (asked, forward) => {
    if (!takesManifest && asked.method === "PUT" && asked.path.includes("optocam-manifest"))
      return refusal("AccessDenied");
    return asked.method === "GET" && /_[12]\.jpg$/.test(asked.path)
      ? refusal("InvalidObjectState")
      : forward(asked);
  });
  rig.defer(proxy.stop);
  Object.assign(rig.env, server.env("archive", proxy.port));
  const [pruned = ""] = rig.photos(3, 2000, 90 * DAY);
  await rig.json("sync");
  const described = async () =>
    (await rig.json("ls")).images.map(({ key, sha256, taken_at }: any) => [
      key,
      sha256,
      taken_at.slice(0, 16),
    ]);
  const before = await described();
  expect(await rig.json("verify")).toMatchObject({ outcome: "ok", checked: 3, archived: 2 });
  expect(await rig.json("get", "Optocamzero_1.jpg")).toMatchObject({
    outcome: "failed",
    message: expect.stringMatching(/archived/),
  });
  rmSync(pruned);
  takesManifest = true;
  await rig.db.flushall();
  expect(await rig.json("verify", "--repair")).toMatchObject({ outcome: "ok", unindexed: 3, missing: 0 });
  expect(await described()).toEqual(before);
});

it("exits with 2 when the store's mount freezes under it", async () => {
  const rig = await Rig.withRedis();
  const { mountPoint, server } = await mountFolder(rig, rig.store);
  rig.env.OPTOCAM_TO = mountPoint;
  const photo = readFileSync(rig.photos(1, 500_000)[0]!);
  await rig.json("sync");
  const slowReader = "(for i in $(seq 40); do head -c 16384; sleep 0.03; done; cat)";
  await rig.run(["sh", "-c", `optocam get Optocamzero_1.jpg | ${slowReader} > piped.jpg`]);
  expect(readFileSync(rig.path("piped.jpg")).equals(photo)).toBe(true);

  // Its first script comes after it has opened the store.
  await rig.db.call("CLIENT", "PAUSE", 5000, "WRITE");
  const verify = rig.start(["optocam", "verify", "--json"]);
  await expect.poll(() => rig.db.info("clients")).toContain("blocked_clients:1");
  server.kill("SIGSTOP");
  await rig.db.call("CLIENT", "UNPAUSE");
  expect(await verify.finished).toMatchObject({ code: 2, json: { outcome: "unreachable" } });
});
