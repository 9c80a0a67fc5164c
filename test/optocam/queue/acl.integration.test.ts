// The rules of `camera acl`, on a real server and a real cluster.
import { rmSync } from "node:fs";
import { describe, expect, it, onTestFinished } from "vitest";
import { connect } from "../../../src/optocam/queue/redis/connection.ts";
import { realJpeg } from "../../support/real-jpeg.ts";
import { type RedisNode, startCluster, startRedis } from "../../support/redis-servers.ts";
import { newServerGroup } from "../../support/test-servers.ts";
import { contents, QUEUE, Rig } from "../rig.ts";

async function startFleet(kind = "one server", env: Record<string, string> = {}) {
  const serverGroup = newServerGroup();
  const cluster = kind === "a cluster" ? await startCluster(serverGroup) : undefined;
  const nodes: RedisNode[] = cluster?.primaries ?? [await startRedis(serverGroup)];
  const address = cluster?.address ?? `redis://${nodes[0].host}`;
  const onEach = (...words: [string, ...string[]]) => Promise.all(nodes.map((node) => node.call(...words)));
  function machine(name: string): Rig {
    const rig = new Rig();
    Object.assign(rig.env, env, { OPTOCAM_REDIS: address, OPTOCAM_CAMERA: name });
    return rig;
  }
  const operator = machine("laptop");
  /** Gives `rig` a user of its own. It starts with every right, which the rules must take away. */
  async function restrict(rig: Rig, what = rig.env.OPTOCAM_CAMERA) {
    const { rules } = await operator.json("camera", "acl", what);
    const user = what.replace(/\W/g, "");
    await onEach("ACL", "SETUSER", user, "allkeys", "+@all", "on", ">dummy", ...rules.split(" "));
    rig.env.OPTOCAM_REDIS = address.replace("//", `//${user}:dummy@`);
  }
  const keys = async (): Promise<string[]> => (await onEach("KEYS", "*")).flat();
  const names = async () => (await operator.json("status")).cameras.map(({ name }: any) => name);
  return { address, onEach, machine, operator, restrict, keys, names };
}

async function expectOk(rig: Rig, ...commands: string[]) {
  for (const command of commands) {
    const { code, stdout, stderr } = await rig.optocam(...command.split(" "));
    expect({ command, problem: code && stdout + stderr }).toEqual({ command, problem: 0 });
  }
}

async function doOwnWork(rig: Rig) {
  rig.photos(4);
  await expectOk(rig, "doctor", "enqueue photos/Optocamzero_1.jpg", "sync --dry-run");
  expect(await rig.json("sync", "--cache-ttl", "1m")).toMatchObject({ outcome: "ok", uploaded: 4 });
  expect(await rig.json("get", "Optocamzero_2.jpg")).toMatchObject({ source: "cache" });
  const worker = await rig.work();
  rig.photo("later.jpg");
  await expect.poll(() => worker.logged("uploaded")).toHaveLength(1);
  worker.child.kill();
  await worker.finished;
  expect(contents(`${rig.store}/${rig.env.OPTOCAM_CAMERA}`)).toMatchObject(contents(rig.folder));
  await expectOk(rig, "verify --repair", "prune --same-disk --yes");
  expect((await rig.json("status")).cameras).toMatchObject([{ name: rig.env.OPTOCAM_CAMERA }]);
}

describe.each(["one server", "a cluster"])("on %s", (kind) => {
  it("lets the first, a later and a new camera work, and keeps each from all other keys", async () => {
    const { address, machine, operator, restrict, keys, names } = await startFleet(kind);
    const cameras = ["first", "second", "new [é]"].map(machine);
    const admin = await connect(address);
    onTestFinished(() => admin.close());
    for (const rig of cameras.slice(0, 2)) await expectOk(rig, "sync");
    for (const rig of cameras) await restrict(rig);
    await Promise.all(cameras.map(doOwnWork));
    expect(await names()).toEqual(["first", "new [é]", "second"]);

    const listed = (await operator.json("status")).cameras;
    for (const { name, id } of listed)
      await admin.call("SET", `lock:${name}-${id.slice(0, 6)}/a.jpg`, "held");
    for (const rig of cameras) {
      const { name, id } = listed.find((camera: any) => camera.name === rig.env.OPTOCAM_CAMERA);
      const isOwn = (key: string) =>
        key.includes(id.slice(0, 6)) ||
        (name === "first" && /^(optocam:queue$|\{optocam:queue\}:(?!fleet|cameras|assignedId))/.test(key)) ||
        (name.startsWith("new") && key.includes("assignedId"));
      const redis = await connect(rig.env.OPTOCAM_REDIS);
      onTestFinished(() => redis.close());
      const others = (await keys()).filter((key) => !isOwn(key));
      expect(others.length).toBeGreaterThan(20);
      const refused = [
        ...others.flatMap((key) => [
          ["EXISTS", key],
          ["DEL", key],
          ["EVAL", "return redis.call('DEL', ARGV[1])", "0", key],
        ]),
        ...["KEYS *", "SCAN 0", "RANDOMKEY", "FLUSHALL", "SCRIPT FLUSH", "ACL LIST"].map((text) =>
          text.split(" "),
        ),
      ];
      for (const [command, ...args] of refused) {
        await expect(redis.call(command, ...args), `${name}: ${command} ${args}`).rejects.toThrow(
          /NOPERM|ACL failure|user executing the script/,
        );
      }
      const other = name === "first" ? "second" : "first";
      expect((await rig.optocam("camera", "forget", other, "--yes")).code).toBe(1);
    }
    expect((await cameras[0].optocam("camera", "forget", "first", "--yes")).code).toBe(2);
    expect(await names()).toHaveLength(3);
  });

  it("shows everything to a user who may only read, and finds the cameras again after a wipe", async () => {
    const { machine, restrict, onEach, names, keys } = await startFleet(kind);
    const [first, second, monitor] = ["first", "second", "monitor"].map(machine);
    for (const rig of [first, second]) {
      rig.photo(`${rig.env.OPTOCAM_CAMERA}.jpg`, realJpeg(64, 48));
      await expectOk(rig, "sync");
      await restrict(rig);
    }
    await onEach("FLUSHALL");
    await expectOk(second, "sync --previews");
    await expectOk(first, "sync");
    await expectOk(machine("third"), "sync");
    expect(await names()).toEqual(["first", "second", "third"]);

    await restrict(monitor, "--read-only");
    await expectOk(monitor, "status --check", "pending", "dead", "metrics", "trace second.jpg");
    await expectOk(monitor, "view", "get --latest --preview -o preview.jpg");
    expect((await monitor.optocam("ls")).stdout).toMatch(/first\.jpg.*second\.jpg/s);
    const before = (await keys()).sort();
    for (const command of ["camera forget second --yes", "camera acl other", "sync", "forget second.jpg"])
      expect((await monitor.optocam(...command.split(" "))).code, command).toBe(2);
    expect((await keys()).sort()).toEqual(before);
  });
});

it("honours the locks of a camera's own photos, and takes another program's entries", async () => {
  const { machine, restrict, onEach, operator } = await startFleet();
  const rig = machine("cam");
  await expectOk(rig, "sync");
  await restrict(rig);
  const [{ id }] = (await operator.json("status")).cameras;
  rig.photo("locked.jpg");
  await onEach("SET", `lock:cam-${id.slice(0, 6)}/locked.jpg`, "someone");
  await onEach("XADD", QUEUE, "*", "image_id", "img-1", "path", rig.photo("bare.jpg"), "timestamp", "1");
  expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 1, waiting: 1 });
  await expectOk(rig, "pending");
  // Once it knows its stream, it tries nothing that is refused.
  await onEach("ACL", "LOG", "RESET");
  await expectOk(rig, "sync");
  expect(await onEach("ACL", "LOG")).toEqual([[]]);
});

it("never gives the first camera's stream to another while a user has rules for it", async () => {
  const { machine, restrict, operator, onEach, names } = await startFleet();
  const [first, later] = ["first", "later"].map(machine);
  await expectOk(first, "sync");
  await restrict(first);
  await expectOk(operator, "camera forget first");
  await expectOk(later, "sync");
  expect(await onEach("EXISTS", QUEUE)).toEqual([0]);

  // A wipe loses that knowledge. The first camera then moves to a stream of its own rather than share one.
  await expectOk(first, "sync");
  await onEach("FLUSHALL");
  later.photos(1);
  await expectOk(later, "enqueue photos");
  await expectOk(first, "sync");
  expect(await later.json("sync")).toMatchObject({ uploaded: 1, dead_letters: 0 });
  expect(await names()).toEqual(["first", "later"]);
});

it("keeps a camera's records when its rules are narrowed, beside one that has the wide ones", async () => {
  const { address, machine, restrict, operator, onEach } = await startFleet();
  const wide = "~optocam:* ~{optocam:* ~lock:* +@all -@admin -@dangerous +info +cluster|slots";
  await onEach("ACL", "SETUSER", "camera", "on", ">dummy", ...wide.split(" "));
  const cameras = ["first", "second"].map(machine);
  for (const rig of cameras) {
    rig.env.OPTOCAM_REDIS = address.replace("//", "//camera:dummy@");
    rig.photos(2);
    await expectOk(rig, "sync");
  }
  const before = await operator.json("ls");
  await restrict(cameras[0]);
  for (const rig of cameras) expect(await rig.json("sync")).toMatchObject({ outcome: "ok", queued: 0 });
  expect(await operator.json("ls")).toEqual({ ...before, count: 4 });
});

it("gives a new camera's ID to one camera only", async () => {
  const { machine, restrict, operator } = await startFleet();
  const rig = machine("cam");
  await restrict(rig);
  expect((await operator.json("status", "--silent-after", "1ms")).cameras).toMatchObject([
    { last_seen: null, silent: true },
  ]);
  await expectOk(rig, "sync");
  rmSync(rig.path(".local/state/optocam"), { recursive: true });
  expect(await rig.json("sync")).toMatchObject({ hint: expect.stringContaining("camera acl") });
});

it("keeps the first camera from the others where the stream's name has a hash tag", async () => {
  const { machine, restrict } = await startFleet("one server", { OPTOCAM_STREAM: "{a}q" });
  const rig = machine("cam");
  await expectOk(rig, "sync");
  await restrict(rig);
  rig.photos(1);
  await expectOk(rig, "sync", "doctor");
  const redis = await connect(rig.env.OPTOCAM_REDIS);
  onTestFinished(() => redis.close());
  for (const key of ["{a}q:dead0123456789ab", "{a}q:0123456789abcdef:meta", "{a}q:cameras"]) {
    await expect(redis.call("EXISTS", key)).rejects.toThrow("NOPERM");
  }
});
