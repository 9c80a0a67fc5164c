// Redis with TLS, users, Sentinels and a cluster, on real redis-server processes.
import { describe, expect, it, onTestFinished } from "vitest";
import { ServerGroup } from "../../support/daemon.ts";
import {
  type RedisNode,
  type Security,
  startCluster,
  startRedis,
  startSentinels,
} from "../../support/redis-servers.ts";
import { contents, QUEUE, Rig } from "../rig.ts";

/** As docs/optocam-fleet.md gives it. */
const RULES = "~optocam:* ~{optocam:* ~lock:* +@all -@admin -@dangerous +info +cluster|slots";

function setUp() {
  const serverGroup = new ServerGroup();
  onTestFinished(() => serverGroup.stop());
  return { serverGroup, rig: new Rig() };
}

function secured(serverGroup: ServerGroup, rig: Rig): Security {
  const tls = serverGroup.certificates();
  Object.assign(rig.env, {
    OPTOCAM_REDIS_CA: tls.ca,
    OPTOCAM_REDIS_CERT: tls.cert,
    OPTOCAM_REDIS_KEY: tls.key,
  });
  return { tls, password: "dummy/p@ss#1" };
}

async function expectHint(rig: Rig, env: Record<string, string>, hint: string): Promise<void> {
  const { code, json, stdout, stderr } = await rig.run(["optocam", "sync", "--json", "--trace"], { env });
  expect({ code, hint: json.hint }, json.message).toEqual({ code: 2, hint: expect.stringContaining(hint) });
  expect(stdout + stderr).not.toContain("dummy");
}

/** Runs every command that speaks to Redis. */
async function exercise(rig: Rig): Promise<void> {
  rig.photos(30);
  expect(await rig.json("sync", "--cache-ttl", "1m")).toMatchObject({ outcome: "ok", uploaded: 30 });
  expect(rig.stored()).toEqual(contents(rig.folder));
  expect(await rig.json("get", "Optocamzero_2.jpg")).toMatchObject({ source: "cache" });
  const one = "Optocamzero_1.jpg";
  const commands = [
    "status",
    "pending",
    "reclaim",
    "dead",
    "ls",
    "metrics",
    "verify",
    "doctor",
    "prune --same-disk",
  ];
  for (const command of [...commands, `trace ${one}`, `refresh ${one}`, "sync", "camera forget cam --yes"]) {
    const { code, stderr } = await rig.optocam(...command.split(" "));
    expect({ command, code, problem: code && stderr }).toEqual({ command, code: 0, problem: 0 });
  }
}

/** Kills `primary` once a third of the photos are in. */
async function killDuringSync(rig: Rig, primary: RedisNode) {
  rig.photos(90, 20_000);
  const sync = rig.start(["optocam", "sync", "--json", "--bwlimit", "600k"]);
  await expect.poll(() => rig.storedNames().length).toBeGreaterThan(30);
  await primary.kill();
  expect(rig.storedNames().length).toBeLessThan(90);
  const { json } = await sync.finished;
  expect(json).toMatchObject({ failed: 0, dead: 0 });
  await expect.poll(() => rig.json("sync"), { timeout: 40_000 }).toMatchObject({ outcome: "ok", waiting: 0 });
  expect(rig.stored()).toEqual(contents(rig.folder));
  expect(await rig.json("pending")).toMatchObject({ backlog: 0, entries: [] });
  expect(await rig.json("verify")).toMatchObject({ outcome: "ok", checked: 90 });
}

describe("one server", () => {
  it("verifies TLS, and presents a client certificate and a password", async () => {
    const { serverGroup, rig } = setUp();
    const security = secured(serverGroup, rig);
    const { host, port } = await startRedis(serverGroup, [], security);
    Object.assign(rig.env, {
      OPTOCAM_REDIS: `rediss://${host}/3`,
      OPTOCAM_REDIS_PASSWORD: security.password,
    });
    await expectHint(rig, { OPTOCAM_REDIS_CA: "" }, "OPTOCAM_REDIS_CA");
    await expectHint(rig, { OPTOCAM_REDIS_CERT: "" }, "OPTOCAM_REDIS_CERT");
    await expectHint(rig, { OPTOCAM_REDIS: `rediss://localhost:${port}` }, "name that its certificate lists");
    await expectHint(rig, { OPTOCAM_REDIS_PASSWORD: "dummy-wrong" }, "password");
    await expectHint(rig, { OPTOCAM_REDIS_PASSWORD: "" }, "password");
    await exercise(rig);
  });

  it("keeps the password out of its output under DEBUG=*", async () => {
    const { serverGroup, rig } = setUp();
    const { host } = await startRedis(serverGroup, [], { password: "dummy" });
    rig.photos(1);
    const env = { DEBUG: "*", OPTOCAM_REDIS: `redis://:dummy@${host}` };
    expect(await rig.run(["optocam", "sync", "--quiet"], { env })).toMatchObject({ code: 0, stderr: "" });
  });

  it("needs no more than the documented ACL rules", async () => {
    const { serverGroup, rig } = setUp();
    const users = [
      "user default off",
      `user camera on >dummy ${RULES}`,
      "user other on >dummy ~other:* +@all",
    ];
    const { host } = await startRedis(serverGroup, users);
    rig.env.OPTOCAM_REDIS = `redis://camera:dummy@${host}`;
    await expectHint(rig, { OPTOCAM_REDIS: `redis://other:dummy@${host}` }, "optocam:*");
    await exercise(rig);
  });
});

describe("Sentinel", () => {
  it("works over TLS, with a password of the Sentinels' own, while one of them is frozen", async () => {
    const { serverGroup, rig } = setUp();
    const { address, sentinels } = await startSentinels(
      serverGroup,
      secured(serverGroup, rig),
      "dummy-sentinel",
    );
    Object.assign(rig.env, { OPTOCAM_REDIS: address, OPTOCAM_SENTINEL_PASSWORD: "dummy-sentinel" });
    await expectHint(rig, { OPTOCAM_SENTINEL_PASSWORD: "" }, "OPTOCAM_SENTINEL_PASSWORD");
    await expectHint(rig, { OPTOCAM_REDIS: `${address}-other` }, "sentinel monitor");
    sentinels[0].child.kill("SIGSTOP");
    await exercise(rig);
    await Promise.all(sentinels.map(({ kill }) => kill()));
    await expectHint(rig, {}, "Nothing is lost");
  });

  it("loses no photo when the primary is killed in the middle of a sync", async () => {
    const { serverGroup, rig } = setUp();
    const { address, primary, replica, sentinels } = await startSentinels(serverGroup);
    rig.env.OPTOCAM_REDIS = address;
    await expectHint(rig, { OPTOCAM_REDIS: `redis://${replica.host}` }, "replica");
    await expectHint(rig, { OPTOCAM_REDIS: `redis://${sentinels[0].host}` }, "redis+sentinel://");
    await killDuringSync(rig, primary);
  });

  it("loses no photo when the new primary never got the last writes", async () => {
    const { serverGroup, rig } = setUp();
    const { address, primary, replica } = await startSentinels(serverGroup);
    rig.env.OPTOCAM_REDIS = address;
    await rig.optocam("sync");
    await expect.poll(() => replica.call("EXISTS", QUEUE)).toBe(1);
    await primary.call("ACL", "SETUSER", "default", "-psync", "-sync");
    await primary.call("CLIENT", "KILL", "TYPE", "replica");
    await killDuringSync(rig, primary);
  });

  it("keeps a running worker going through a failover", async () => {
    const { serverGroup, rig } = setUp();
    const { address, primary } = await startSentinels(serverGroup);
    rig.env.OPTOCAM_REDIS = address;
    await rig.work();
    await primary.kill();
    rig.photos(5);
    await expect.poll(() => rig.storedNames().length, { timeout: 40_000 }).toBe(5);
  });
});

describe("Cluster", () => {
  it("works over TLS with a password or an ACL user, for a second camera too", async () => {
    const { serverGroup, rig } = setUp();
    const { address, primaries } = await startCluster(serverGroup, secured(serverGroup, rig));
    rig.env.OPTOCAM_REDIS = address;
    await expectHint(rig, { OPTOCAM_REDIS: address.replace("dummy", "dummy-wrong") }, "password");
    await expectHint(rig, { OPTOCAM_REDIS_CA: "" }, "OPTOCAM_REDIS_CA");
    const first = new Rig();
    Object.assign(first.env, { ...rig.env, HOME: first.home, OPTOCAM_CAMERA: "first" });
    expect(await first.json("sync")).toMatchObject({ outcome: "ok" });
    for (const node of primaries)
      await node.call("ACL", "SETUSER", "camera", "on", ">dummy", ...RULES.split(" "));
    rig.env.OPTOCAM_REDIS = address.replace(/\/\/.*@/, "//camera:dummy@");
    await exercise(rig);
  });

  it("loses no photo when the stream's primary is killed in the middle of a sync", async () => {
    const { serverGroup, rig } = setUp();
    const { address, primaries, ownerOf } = await startCluster(serverGroup, {}, { withReplicas: true });
    rig.env.OPTOCAM_REDIS = address;
    await expectHint(rig, { OPTOCAM_REDIS: `redis://${primaries[0].host}` }, "redis+cluster://");
    await killDuringSync(rig, await ownerOf(QUEUE));
  });
});
