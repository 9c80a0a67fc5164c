import { existsSync, readdirSync, readFileSync, realpathSync, renameSync, symlinkSync } from "node:fs";
import { expect, it } from "vitest";
import { lockName } from "../../../src/dspi/link/serial/lock-file.ts";
import { isAlive, type Rig, rig } from "../rig.ts";

const COUNT_OWNERS = `if (process.argv[1].endsWith("dspi-owner.js")) require("fs").appendFileSync(process.env.HOME + "/owners-started", "1")`;

const ownerStatus = async ({ dspi }: Rig) => (await dspi("owner", "status", "--json")).json;
const lockFile = ({ port }: Rig) => `locks/LCK..${lockName(realpathSync(port))}`;
const loads = ({ events }: Rig) => events("load").map(({ slot }) => slot);

/** Keeps the link busy with one job until `release`, so that others queue behind it. */
async function holdLink(bench: Rig) {
  await bench.control("fault stall,on=SERIAL,ms=50000");
  const holder = bench.start(["status", "--timeout=55s"]);
  await expect.poll(() => bench.events("fault")).toHaveLength(1);
  const enqueue = async (...args: string[]) => {
    const { queue_depth: before } = await ownerStatus(bench);
    const running = bench.start([...args, "--json"]);
    await expect.poll(async () => (await ownerStatus(bench)).queue_depth).toBe(before + 1);
    return running;
  };
  return { holder, enqueue, release: () => bench.control("heal") };
}

it("serves 40 processes at once through two paths, one request at a time", async () => {
  const bench = await rig();
  const paths = [bench.port, realpathSync(bench.port)];
  const names = Array.from({ length: 40 }, (_, i) => (i % 3 ? "vocal" : "bass"));
  bench.sandbox.env.NODE_OPTIONS = `--require ${bench.sandbox.write("count.cjs", COUNT_OWNERS)}`;
  // One shell starts them all. Doing that here would hold up the simulator, which runs in this process.
  const script = names
    .map((name, i) => `dspi apply ${name} --port ${paths[i % 2]} --id ${name} --json &`)
    .join("\n");
  const { lines } = await bench.sandbox.run(["sh", "-c", `${script}\nwait`]);
  expect(
    lines.filter(({ outcome, preset, request_id }) => outcome === "ok" && preset === request_id),
  ).toHaveLength(40);
  expect(bench.events("overlap", "damaged")).toEqual([]);
  expect((await ownerStatus(bench)).outcomes).toEqual({ ok: 40 });
  expect(readFileSync(bench.sandbox.path("owners-started"), "utf8")).toBe("1");
});

it("names itself in the lock file, and frees the port on stop", async () => {
  const bench = await rig();
  expect(await ownerStatus(bench)).toMatchObject({ outcome: "ok", running: false });
  await bench.dspi("status");
  const { pid, holder } = await ownerStatus(bench);
  expect(readFileSync(bench.sandbox.path(lockFile(bench)), "utf8")).toBe(`${String(pid).padStart(10)}\n`);
  expect(holder.pid).toBe(pid);
  expect((await bench.dspi("owner", "stop", "--json")).json.stopped).toBe(true);
  expect(readdirSync(bench.sandbox.path("locks"))).toEqual([]);
  expect((await bench.dspi("owner", "stop")).code).toBe(0);
});

it("leaves after the linger, while a service only frees the port", async () => {
  const bench = await rig();
  await bench.dspi("status", "--linger=100ms");
  await expect.poll(() => readdirSync(bench.sandbox.path("locks"))).toEqual([]);
  const service = bench.start(["owner", "run", "--linger=100ms"]);
  await expect.poll(service.stdout).toContain("Owning");
  await bench.dspi("status");
  await expect.poll(() => existsSync(bench.sandbox.path(lockFile(bench)))).toBe(false);
  expect(await ownerStatus(bench)).toMatchObject({ pid: service.child.pid, port_open: false });
  expect((await bench.dspi("owner", "run")).code).toBe(6);
  expect((await bench.dspi("status", "--baud=9600")).stderr).toContain("runs at 115200 baud");
});

it("is replaced after kill -9, by exactly one of the commands that race to do it", async () => {
  const bench = await rig();
  await bench.dspi("status");
  const [killed] = bench.owners();
  process.kill(killed, "SIGKILL");
  await expect.poll(() => isAlive(killed)).toBe(false);
  const results = await Promise.all(Array.from({ length: 8 }, () => bench.dspi("presets")));
  expect(results.map(({ code }) => code)).toEqual(Array(8).fill(0));
  expect((await ownerStatus(bench)).outcomes).toEqual({ ok: 8 });
});

it("is replaced after kill -9 even when another process has since been given its ID", async () => {
  const bench = await rig();
  await bench.dspi("status");
  const [killed] = bench.owners();
  process.kill(killed, "SIGKILL");
  await expect.poll(() => isAlive(killed)).toBe(false);
  const { pid } = bench.sandbox.start(["sleep", "60"]).child;
  for (const name of readdirSync(bench.sandbox.path("locks")))
    renameSync(
      bench.sandbox.path("locks", name),
      bench.sandbox.path("locks", name.replace(`@${killed}-`, `@${pid}-`)),
    );
  bench.sandbox.write(lockFile(bench), `${pid}\n`);
  expect((await bench.dspi("status")).code).toBe(0);
});

it("when killed, leaves a begun change uncertain and lets a waiting one run", async () => {
  const bench = await rig({ faults: [{ kind: "late", on: "PRESET_LOAD", ms: 50_000 }] });
  const begun = bench.start(["apply", "vocal", "--timeout=55s"]);
  await expect.poll(() => bench.events("fault")).toHaveLength(1);
  const waiting = bench.start(["apply", "bass"]);
  await expect.poll(async () => (await ownerStatus(bench)).queue_depth).toBe(1);
  process.kill(bench.owners()[0], "SIGKILL");
  expect((await begun.finished).code).toBe(5);
  await bench.control("heal");
  expect([(await waiting.finished).code, bench.memory.active]).toEqual([0, 2]);
});

it("is replaced when idle by a client with another baud rate", async () => {
  const bench = await rig();
  await bench.dspi("status");
  expect((await bench.dspi("status", "--baud=230400")).code).toBe(0);
  expect((await ownerStatus(bench)).baud).toBe(230_400);
});

it("opens the port again after an unplug", async () => {
  const bench = await rig({ faults: [{ kind: "unplug", on: "DIRECTORY", ms: Infinity }] });
  expect((await bench.dspi("apply", "vocal", "--json")).json.outcome).toBe("disconnected");
  await expect.poll(() => existsSync(bench.port)).toBe(false);
  expect((await bench.dspi("apply", "vocal")).code).toBe(2);
  await bench.control("plug");
  await bench.control("fault unplug,on=PRESET_LOAD,ms=Infinity");
  expect((await bench.dspi("apply", "vocal", "--json")).json.outcome).toBe("uncertain");
  await bench.control("plug");
  expect((await bench.dspi("apply", "bass")).code).toBe(0);
});

it("merges waiting applies, and loads last the slot asked for last", async () => {
  const bench = await rig();
  const { enqueue, release } = await holdLink(bench);
  const callers = [];
  for (const name of ["vocal", "bass", "nothing", "3", "VOCAL"])
    callers.push(await enqueue("apply", name, "--trace", `--id=${name}`));
  await release();
  const results = await Promise.all(callers.map(({ finished }) => finished));
  expect(results.map(({ json }) => json.preset ?? json.outcome)).toEqual([
    "vocal",
    "bass",
    "invalid",
    "bass",
    "vocal",
  ]);
  expect(loads(bench)).toEqual([3, 2]);
  expect(results[4].stderr).toContain("merged_into=vocal");
});

it("does not fail a waiting apply by the short --timeout of the one before it", async () => {
  const bench = await rig();
  const { enqueue, release } = await holdLink(bench);
  const hasty = await enqueue("apply", "vocal", "--timeout=20ms");
  const patient = await enqueue("apply", "vocal");
  await release();
  await bench.control("fault late,on=DIRECTORY,rate=1,ms=100");
  expect([(await hasty.finished).code, (await patient.finished).code]).toEqual([4, 0]);
});

it("runs by priority, and never merges across another job", async () => {
  const bench = await rig();
  const { enqueue, release } = await holdLink(bench);
  const callers = [
    await enqueue("apply", "flat", "--priority=low"),
    await enqueue("apply", "vocal"),
    await enqueue("presets"),
    await enqueue("apply", "vocal"),
    await enqueue("apply", "bass", "--priority=high"),
  ];
  await release();
  await Promise.all(callers.map(({ finished }) => finished));
  expect(loads(bench)).toEqual([3, 2, 2, 1]);
});

it("ends waiting jobs on Ctrl-C, a dead client, --wait, a full queue and a stop, with none run", async () => {
  const bench = await rig();
  bench.sandbox.env.DSPI_QUEUE = "3";
  const { holder, enqueue, release } = await holdLink(bench);
  expect((await bench.dspi("apply", "bass", "--wait=50ms", "--json")).json.outcome).toBe("timeout");
  const [interrupted, killed, stopped] = [
    await enqueue("apply", "2"),
    await enqueue("apply", "2"),
    await enqueue("apply", "2"),
  ];
  expect((await bench.dspi("apply", "bass", "--json")).json).toMatchObject({
    outcome: "busy",
    reason: "queue_full",
  });
  interrupted.child.kill("SIGINT");
  expect((await interrupted.finished).code).toBe(130);
  killed.child.kill("SIGKILL");
  await expect.poll(async () => (await ownerStatus(bench)).queue_depth).toBe(1);
  const stop = bench.dspi("owner", "stop");
  expect((await stopped.finished).code).toBe(130);
  await release();
  expect([(await holder.finished).code, (await stop).code, loads(bench)]).toEqual([0, 0, []]);
});

it("finishes a begun change at one Ctrl-C that arrives twice, and is uncertain at a real second one", async () => {
  const bench = await rig();
  const begin = async (name: string, faults: number) => {
    await bench.control("fault late,on=PRESET_LOAD,ms=50000");
    const apply = bench.start(["apply", name, "--timeout=55s", "--json"]);
    await expect.poll(() => bench.events("fault")).toHaveLength(faults);
    return apply;
  };
  const doubled = await begin("vocal", 1);
  doubled.child.kill("SIGINT");
  doubled.child.kill("SIGHUP");
  await bench.control("heal");
  expect((await doubled.finished).json.outcome).toBe("ok");
  const { child, finished } = await begin("bass", 2);
  await expect.poll(() => child.kill("SIGINT")).toBe(false);
  expect([(await finished).code, (await finished).json.outcome]).toEqual([5, "uncertain"]);
});

it("ends waiting jobs at once when the cable is pulled", async () => {
  const bench = await rig();
  const waiting = await (await holdLink(bench)).enqueue("apply", "vocal");
  await bench.control("unplug");
  expect((await waiting.finished).json.outcome).toBe("disconnected");
});

it.each([
  ["has it open", (port: string) => ["sh", "-c", 'exec 3<"$0"; echo ready; exec sleep 60', port]],
  [
    "has a lock file",
    (_: string, lock: string) => ["sh", "-c", 'printf "%10d\\n" $$ >"$0"; echo ready; exec sleep 60', lock],
  ],
])("leaves the port and its settings alone when another program %s", async (_, command) => {
  const bench = await rig();
  const stty = async (...args: string[]) =>
    (await bench.sandbox.run(["stty", process.platform === "linux" ? "-F" : "-f", bench.port, ...args]))
      .stdout;
  await stty("9600");
  const before = await stty("-a");
  const other = bench.sandbox.start(command(bench.port, lockFile(bench)));
  await expect.poll(other.stdout).toContain("ready");
  const result = await bench.dspi("apply", "vocal");
  expect(result.code).toBe(6);
  expect(result.stderr).toContain(`(process ${other.child.pid})`);
  expect(await stty("-a")).toBe(before);
  other.child.kill();
  await other.finished;
  expect((await bench.dspi("apply", "vocal")).code).toBe(0);
});

it("does not write through a link left in the lock file's place", async () => {
  const bench = await rig();
  const victim = bench.sandbox.write("victim", "keep me");
  symlinkSync(victim, bench.sandbox.path(lockFile(bench)));
  expect((await bench.dspi("status")).code).toBe(0);
  expect(readFileSync(victim, "utf8")).toBe("keep me");
});
