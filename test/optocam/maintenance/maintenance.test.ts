import {
  existsSync,
  linkSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { contents, QUEUE, Rig } from "../rig.ts";

async function synced(count: number) {
  const rig = await Rig.withRedis();
  const paths = rig.photos(count);
  await rig.json("sync");
  return { rig, paths, inStore: (n: number) => join(rig.store, `cam/Optocamzero_${n}.jpg`) };
}

describe("verify", () => {
  it("stays under 100 MB with photos of 8 MB, even when it repairs them", async () => {
    const rig = await Rig.withRedis();
    rig.photos(12, 8e6);
    await rig.json("sync");
    rmSync(join(rig.store, "cam"), { recursive: true });
    const { json, stderr } = await rig.run(["time", "-f", "%M", "optocam", "verify", "--repair", "--json"]);
    expect(json).toMatchObject({ outcome: "ok", repaired: 12 });
    expect(Number(stderr)).toBeLessThan(100_000);
  });

  it("does not suggest a backup when the store refuses a photo that the folder has", async () => {
    const { rig } = await synced(1);
    rig.write("store/cam/trip", "");
    rig.photo("trip/a.jpg");
    expect((await rig.json("verify", "--repair")).hint).toMatch(/being read or stored/);
  });

  it("finds what is missing or corrupt by content, and repairs without replacing", async () => {
    const { rig, inStore } = await synced(4);
    expect(await rig.json("verify")).toMatchObject({ outcome: "ok", checked: 4, missing: 0, corrupt: 0 });
    rmSync(inStore(1));
    writeFileSync(inStore(2), "rot", { flag: "r+" });
    const rotten = rig.stored()["Optocamzero_2.jpg"];
    rig.photo("unsent.jpg");
    expect(await rig.json("verify")).toMatchObject({ outcome: "failed", checked: 5, missing: 2, corrupt: 1 });
    expect(await rig.json("verify", "--repair")).toMatchObject({ outcome: "ok", repaired: 3 });
    expect(Object.values(rig.stored()).sort()).toEqual(
      [rotten, ...Object.values(contents(rig.folder))].sort(),
    );
    expect(await rig.json("verify", "--repair")).toMatchObject({ outcome: "ok", checked: 5, repaired: 0 });
    expect(await rig.json("get", "Optocamzero_2.jpg")).toMatchObject({
      version: 1,
      sha256: contents(rig.folder)["Optocamzero_2.jpg"],
    });
    expect(await rig.json("sync")).toMatchObject({ queued: 0 });
  });

  it("rebuilds a lost index, pruned photos included, and reports what it cannot repair", async () => {
    const { rig, paths, inStore } = await synced(3);
    rmSync(paths[0]!);
    await rig.db.flushall();
    expect(await rig.json("verify")).toMatchObject({ outcome: "ok", checked: 3 });
    rmSync(join(rig.store, "cam/.optocam-manifest"), { recursive: true });
    expect(await rig.json("verify")).toMatchObject({ outcome: "failed", missing: 0, unindexed: 2 });
    expect(await rig.db.dbsize()).toBe(0);
    expect(await rig.json("verify", "--repair")).toMatchObject({ outcome: "ok", unindexed: 3 });
    expect((await rig.json("ls")).images.map(({ sha256 }: any) => sha256)).toEqual(
      Object.values(rig.stored()),
    );
    rmSync(inStore(1));
    expect(await rig.json("verify", "--repair")).toMatchObject({
      outcome: "failed",
      missing: 1,
      repaired: 0,
    });
  });
});

describe("prune", () => {
  const prune = (rig: Rig, ...args: string[]) => rig.json("prune", "--same-disk", ...args);

  it("only lists without --yes, and keeps the highest number whatever its date", async () => {
    const rig = await Rig.withRedis();
    utimesSync(rig.photos(11)[10]!, 1, 1);
    await rig.json("sync");
    expect(await prune(rig)).toMatchObject({ deleted: 0, kept: 11, deletable: 10 });
    expect(await prune(rig, "--keep", "3", "--yes")).toMatchObject({ outcome: "ok", deleted: 8, kept: 3 });
    await prune(rig, "--yes");
    expect(readdirSync(rig.folder)).toEqual(["Optocamzero_11.jpg"]);
    expect(rig.storedNames()).toHaveLength(11);
  });

  it("never deletes the only good copy", async () => {
    const { rig, paths, inStore } = await synced(5);
    rmSync(inStore(1));
    writeFileSync(inStore(2), "rot", { flag: "r+" });
    rig.photo("Optocamzero_3.jpg");
    rig.photo("unsent.jpg");
    expect(await prune(rig, "--keep", "0", "--yes")).toMatchObject({
      outcome: "failed",
      deleted: 2,
      kept: 4,
      not_stored: 2,
    });
    expect(paths.map((path) => existsSync(path))).toEqual([true, true, true, false, false]);
  });

  it("does not take the folder's own file for a copy", async () => {
    const rig = await Rig.withRedis();
    mkdirSync(join(rig.store, "cam"));
    linkSync(rig.photo("a.jpg"), join(rig.store, "cam/a.jpg"));
    await rig.json("sync");
    expect(await prune(rig, "--keep", "0", "--yes")).toMatchObject({ deleted: 0 });
  });

  it("counts age from when a photo was stored, and stops once enough is free", async () => {
    const rig = await Rig.withRedis();
    rig.photos(3, 2000, 90 * 86_400);
    await rig.json("sync");
    expect(await prune(rig, "--older-than", "30d")).toMatchObject({ deletable: 0 });
    expect(await prune(rig, "--older-than", "1ms")).toMatchObject({ deletable: 2 });
    expect(await prune(rig, "--min-free", "1k")).toMatchObject({ deletable: 0 });
    expect(await prune(rig, "--min-free", "9999T")).toMatchObject({ deletable: 2 });
  });

  it("refuses a store on the same disk or inside the folder", async () => {
    const { rig } = await synced(2);
    expect(await rig.json("prune", "--yes")).toMatchObject({
      outcome: "invalid",
      hint: expect.stringContaining("--same-disk"),
    });
    mkdirSync(join(rig.folder, "copy"));
    await rig.json("sync", "--to", "photos/copy");
    expect((await prune(rig, "--to", "photos/copy", "--yes")).message).toMatch(/inside the photo folder/);
  });
});

describe("doctor", () => {
  const statuses = ({ checks }: any) => checks.map(({ name, status }: any) => `${name} ${status}`);

  it("checks everything, whatever fails, and leaves no file behind", async () => {
    const rig = await Rig.withRedis();
    rig.photo("future.jpg", "x", -86_400);
    expect(statuses(await rig.json("doctor"))).toEqual(
      expect.arrayContaining(["folder ok", "redis ok", "redis warning", "store ok", "clock warning"]),
    );
    expect(rig.stored()).toEqual({});
    expect(await rig.db.exists(QUEUE)).toBe(0);
    const broken = await rig.json("doctor", "none", "--to", "none", "--redis", "./none");
    expect(broken.outcome).toBe("failed");
    expect(statuses(broken)).toEqual(["folder failed", "redis failed", "store failed", "clock ok"]);
  });
});

describe("schedule", () => {
  it("carries or names each variable that only the shell has", async () => {
    const rig = new Rig();
    rig.write(".config/optocam/env", "OPTOCAM_TO_PASSWORD=a#b\nOPTOCAM_REDIS_CA=~/redis.pem\n");
    const env = { OPTOCAM_TO_CA: "~/ca.pem", OPTOCAM_SENTINEL_USER: "watcher" };
    const { json } = await rig.run(["optocam", "schedule", "--json"], { env });
    expect(json.crontab).toContain(` OPTOCAM_TO_CA=${rig.path("ca.pem")} `);
    expect(json.crontab).not.toContain("redis.pem");
    expect(json.unsaved).toEqual(["OPTOCAM_SENTINEL_USER"]);
  });

  it("prints a line that works from cron's bare environment, with awkward paths", async () => {
    const rig = await Rig.withRedis();
    rig.write("it's 100% día/a.jpg", readFileSync(rig.photo("a.jpg")));
    const { crontab } = await rig.json(
      "schedule",
      "it's 100% día",
      "--to",
      "store",
      "--every",
      "5m",
      "--min-idle",
      "1m",
    );
    const [, command] = /^\*\/5 \* \* \* \* (\/.*)$/.exec(crontab)!;
    expect(command).not.toMatch(/[^\\]%/);
    const cron = [
      "env",
      "-i",
      `HOME=${rig.home}`,
      "PATH=/nowhere",
      "/bin/sh",
      "-c",
      command!.replaceAll("\\%", "%"),
    ];
    expect(await rig.run(cron, { cwd: "/" })).toMatchObject({ code: 0, stdout: "", stderr: "" });
    await rig.expectAllStored();
  });

  it("keeps secrets out of every form, and says where they go", async () => {
    const rig = new Rig();
    for (const form of [[], ["--systemd"], ["--work"]]) {
      const secrets = ["--redis", "redis://:hunter2@localhost:1", "--notify", "https://localhost/hunter2"];
      const { stdout, stderr } = await rig.optocam("schedule", ...secrets, ...form);
      expect(stdout).toContain(rig.store);
      expect(stdout + stderr).not.toContain("hunter2");
      expect(stderr).toContain("OPTOCAM_REDIS, OPTOCAM_NOTIFY");
    }
    expect(await rig.json("schedule", "--every", "7m")).toMatchObject({ outcome: "invalid" });
  });
});
