// A Redis that runs, and that no sync can use.
import { expect, it } from "vitest";
import { RedisFault } from "../../../src/optocam/queue/redis/connection.ts";
import { LOOPBACK } from "../../support/daemon.ts";
import { startRedis } from "../../support/redis-servers.ts";
import { newServerGroup } from "../../support/test-servers.ts";
import { QUEUE, Rig } from "../rig.ts";

async function expectRefusal(rig: Rig, hint: RegExp) {
  rig.photos(1);
  const [{ checks }, sync] = await Promise.all([rig.json("doctor"), rig.json("sync")]);
  const check = checks.find(({ name }: any) => name === "redis");
  expect(check).toMatchObject({ status: "failed", hint: expect.stringMatching(hint) });
  expect(sync).toMatchObject({ outcome: "unreachable", hint: expect.stringMatching(hint) });
}

it.each<[string, string[], RegExp]>([
  ["too few replicas", ["CONFIG", "SET", "min-replicas-to-write", "1"], /min-replicas-to-write/],
  ["no memory", ["CONFIG", "SET", "maxmemory", "1"], /maxmemory/],
  ["an ACL without streams", ["ACL", "SETUSER", "default", "-@stream"], /Give this Redis user/],
  ["an ACL without XCLAIM", ["ACL", "SETUSER", "default", "-xclaim", "-xack"], /Give this Redis user/],
  ["an ACL without locks", ["ACL", "SETUSER", "default", "resetkeys", "~*optocam:*"], /Give this Redis user/],
  ["another program's key", ["SET", QUEUE, "taken"], /another --stream/],
])("doctor and sync both name %s", async (_, [command, ...args], hint) => {
  const rig = await Rig.withRedis();
  await rig.db.call(command!, args);
  await expectRefusal(rig, hint);
});

it("doctor and sync both name a replica", async () => {
  const serverGroup = newServerGroup();
  const primary = await startRedis(serverGroup);
  await expectRefusal(await Rig.withRedis("--replicaof", LOOPBACK, String(primary.port)), /Name the primary/);
});

it("knows the words in which Redis 8 denies a command inside a script", () => {
  const reply = "ERR ACL failure in script: User camera has no permissions to run the 'xadd' command";
  expect(RedisFault.fromReply("redis://nas", reply).hint).toMatch(/Give this Redis user/);
});

it("doctor tries every command that a sync sends, and leaves no key", async () => {
  const rig = await Rig.withRedis();
  async function commandsOf(...args: string[]) {
    await rig.db.config("RESETSTAT");
    await rig.optocam(...args);
    return [...(await rig.db.info("commandstats")).matchAll(/^cmdstat_(\S+?):/gm)].map(([, name]) => name);
  }
  const tried = await commandsOf("doctor");
  expect(await rig.db.keys("*")).toEqual([]);
  rig.photos(3);
  await rig.xadd("missing", "missing.jpg");
  await rig.abandon("other", 1);
  expect((await commandsOf("sync")).filter((name) => !tried.includes(name))).toEqual([]);
});

it("names eviction when the queue vanishes under a worker", async () => {
  const rig = await Rig.withRedis();
  const worker = await rig.work();
  await rig.db.flushall();
  await expect.poll(() => worker.logged("outage")[0]?.hint).toMatch(/evicted.*noeviction/);
});
