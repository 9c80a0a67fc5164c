// The manifest in each kind of store, through the commands.
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, expect, it, onTestFinished } from "vitest";
import { ServerGroup } from "../../support/daemon.ts";
import { startFaultProxy } from "../../support/fault-proxy.ts";
import { startSshd } from "../../support/ssh-server.ts";
import { startApache, startNginx, startRadosgw, startRclone } from "../../support/store-servers.ts";
import { Rig } from "../rig.ts";
import { keysOf, laptopOf, PRUNE } from "./support.ts";

const servers = new ServerGroup();
afterAll(() => servers.stop());

it.each([
  ["nginx", startNginx],
  ["Apache", startApache],
  ["rclone", startRclone],
  ["radosgw", startRadosgw],
  ["OpenSSH", startSshd],
])("serves a laptop that has only the store on %s", { timeout: 120_000 }, async (_, start) => {
  const server = await start(servers);
  const rig = await Rig.withRedis();
  Object.assign(rig.env, server.env("share"));
  const laptop = laptopOf(rig);
  if ("trustFrom" in server) for (const { home } of [rig, laptop]) server.trustFrom(home);
  const [first = ""] = rig.photos(3);
  const bytes = readFileSync(first);
  await rig.json("sync");
  expect(await rig.json(...PRUNE)).toMatchObject({ deleted: 3 });
  expect(await laptop.json("forget", "cam/Optocamzero_3.jpg")).toMatchObject({ forgotten: 1 });
  expect(keysOf(await laptop.json("ls"))).toEqual(["cam/Optocamzero_1.jpg", "cam/Optocamzero_2.jpg"]);
  expect(await laptop.json("verify")).toMatchObject({ outcome: "ok", checked: 2, not_in_manifest: 0 });
  expect(readFileSync((await laptop.json("get", "Optocamzero_1.jpg")).path)).toEqual(bytes);
});

async function behindProxy() {
  const server = await startNginx(servers);
  const front = await startFaultProxy(server.port);
  onTestFinished(front.stop);
  const rig = await Rig.withRedis();
  Object.assign(rig.env, server.env("share", front.port));
  return { rig, front };
}

it("loses no record to a lost reply or a refusal, and sends nothing when idle", async () => {
  const { rig, front } = await behindProxy();
  for (const arrives of [false, true]) {
    front.intercept = async (asked, forward) => {
      if (!String(asked.headers.destination).includes("optocam-manifest")) return forward(asked);
      if (arrives) await forward(asked);
      return { status: 503 };
    };
    rig.photo(`${arrives}.jpg`);
    expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 1 });
  }
  let requests = 0;
  front.intercept = (asked, forward) => {
    requests++;
    return forward(asked);
  };
  await rig.json("sync");
  expect(requests).toBeGreaterThan(0);
  requests = 0;
  await rig.json("sync");
  expect(requests).toBe(0);
  expect(keysOf(await laptopOf(rig).json("ls"))).toEqual(["cam/false.jpg", "cam/true.jpg"]);
});

it("finishes the manifest though the sweep beside it fails", async () => {
  const { rig, front } = await behindProxy();
  let stage: "sending" | "sent" | "refused" = "sending";
  front.intercept = async (asked, forward) => {
    if (stage === "sent" && asked.method === "PROPFIND" && asked.path.includes("optocam-tmp")) {
      stage = "refused";
      return { status: 503 };
    }
    // The manifest's upload is slower than the sweep.
    if (stage !== "sending" && asked.method === "PUT") await sleep(500);
    if (String(asked.headers.destination).endsWith("/a.jpg")) stage = "sent";
    return forward(asked);
  };
  rig.photo("a.jpg");
  expect(await rig.json("sync")).toMatchObject({ outcome: "unreachable" });
  expect(keysOf(await laptopOf(rig).json("ls"))).toEqual(["cam/a.jpg"]);
});

it("does not blame the store for a stop during the manifest's periodic update", async () => {
  const { rig, front } = await behindProxy();
  // The first sync leaves its record for the worker, which starts with an update.
  front.intercept = (asked, forward) =>
    String(asked.headers.destination).includes("optocam-manifest") ? { status: 507 } : forward(asked);
  rig.photo("a.jpg");
  expect(await rig.json("sync")).toMatchObject({ uploaded: 1 });
  let held = 0;
  front.intercept = (asked, forward) => {
    // The server answers neither a piece nor a photo. Its small test files pass.
    if (asked.method !== "PUT" || asked.body.length < 100) return forward(asked);
    held++;
    return new Promise(() => {});
  };
  const worker = await rig.work();
  await expect.poll(() => held).toBe(1);
  rig.photo("b.jpg");
  await expect.poll(() => held).toBe(2);
  worker.child.kill("SIGTERM");
  const { stdout, stderr } = await worker.finished;
  expect(stdout + stderr).toContain("manifest_not_written");
  expect(stdout + stderr).not.toMatch(/store_paused|outage/);
});

it("does not blame the store for a stop during a piece in mid-run", { timeout: 60_000 }, async () => {
  const { rig, front } = await behindProxy();
  let hasBegunPiece = false;
  let held = 0;
  // The server goes silent as the first piece is named, so photos are cut off beside it.
  front.intercept = (asked, forward) => {
    hasBegunPiece ||= String(asked.headers.destination).includes("optocam-manifest");
    if (!hasBegunPiece) return forward(asked);
    held++;
    return new Promise(() => {});
  };
  rig.photos(3000, 100, 3600);
  const worker = await rig.work();
  await expect.poll(() => held, { timeout: 25_000 }).toBeGreaterThan(1);
  worker.child.kill("SIGTERM");
  const { stdout, stderr } = await worker.finished;
  expect((stdout + stderr).match(/store_paused|outage|manifest_not_written/g)).toEqual([
    "manifest_not_written",
  ]);
});
