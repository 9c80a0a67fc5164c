import { execFileSync } from "node:child_process";
import {
  appendFileSync,
  chmodSync,
  existsSync,
  linkSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { LOOPBACK } from "../../support/daemon.ts";
import { ROOT } from "../../support/sandbox.ts";
import { SSH_LOGIN, startSshd } from "../../support/ssh-server.ts";
import { newServerGroup, serveHttp } from "../../support/test-servers.ts";
import { contents, gif, jpeg, Rig, sha256 } from "../rig.ts";
import { laptopAndCamera } from "./rig.ts";

const LONG_AGO = 1_700_000_000;
const partsIn = (folder: string) => {
  const parts = join(folder, ".optocam-parts");
  return existsSync(parts) ? readdirSync(parts).map((name) => join(parts, name)) : [];
};

describe("sync --from ssh://", () => {
  it("fetches with dates, makes the folder, needs no Redis and changes nothing on the camera", async () => {
    const { rig, camera, shoot, onCamera, inFolder } = await laptopAndCamera();
    rmSync(rig.folder, { recursive: true });
    for (const folder of ["trip", ".thumbs"]) mkdirSync(join(camera.photos, folder));
    shoot("Optocamzero_1.jpg", jpeg(300_000), LONG_AGO);
    shoot("trip/Optocamzero_2.gif", gif(), 17);
    const photos = onCamera();
    for (const name of [".tmp_3.jpg", ".thumbs/a.jpg", "notes.txt"]) shoot(name);
    const look = () => String(execFileSync("find", [camera.photos, "-printf", "%p %s %T@ %C@\n"]));
    const before = look();
    expect(await rig.json("sync", "--dry-run")).toMatchObject({ would_fetch: 2, fetched: 0 });
    expect(existsSync(rig.folder)).toBe(false);

    expect(await rig.json("sync")).toMatchObject({ outcome: "ok", fetched: 2, waiting: 0, uploaded: 0 });
    expect(inFolder()).toEqual(photos);
    expect(Object.keys(photos).map((name) => statSync(join(rig.folder, name)).mtimeMs)).toEqual([
      LONG_AGO * 1000,
      17_000,
    ]);
    expect(look()).toBe(before);
    expect(existsSync(rig.path(".local/state/optocam/redis"))).toBe(false);
    expect((await rig.optocam("sync")).stdout).toMatch(/^Nothing new was fetched from ssh:\S+\n$/);

    // A folder that has gone may be on a disk that is away.
    rmSync(rig.folder, { recursive: true });
    expect(await rig.json("sync")).toMatchObject({ outcome: "invalid" });
  });

  it("keeps both photos of a reused name, even of one size and date, and fetches no pruned one again", async () => {
    const { rig, shoot, camera, inFolder } = await laptopAndCamera();
    const first = shoot("a.jpg", jpeg(), LONG_AGO);
    await rig.json("sync");
    const second = shoot("a.jpg", jpeg(), LONG_AGO);
    expect(await rig.json("sync")).toMatchObject({ fetched: 1 });
    expect(inFolder()).toEqual({
      "a.jpg": sha256(first),
      [`a-${sha256(second).slice(0, 8)}.jpg`]: sha256(second),
    });

    for (const name of Object.keys(inFolder())) rmSync(join(rig.folder, name));
    chmodSync(join(camera.photos, "a.jpg"), 0o444);
    rig.photo("copied.jpg", shoot("copied.jpg"));
    expect(await rig.json("sync")).toMatchObject({ outcome: "ok", fetched: 0, fetched_bytes: 0 });
    expect(Object.keys(inFolder())).toEqual(["copied.jpg"]);
  });

  it("finds that nothing is new without a listing, until the patterns change", async () => {
    const { rig, relay, shoot } = await laptopAndCamera();
    for (let n = 0; n < 100; n++) shoot(`${n}.jpg`);
    shoot("notes.txt", Buffer.from("text"), LONG_AGO);
    const received = async () => {
      const before = relay.totals.down;
      await rig.json("sync");
      return relay.totals.down - before;
    };
    await expect.poll(received).toBeLessThan(3000);
    expect(await rig.json("sync", "--include", "*.txt")).toMatchObject({ fetched: 1 });
  });

  it("waits for a GIF that is being written, and takes one that a power cut left short", async () => {
    const { rig, camera, shoot, inFolder } = await laptopAndCamera();
    const whole = gif(100_000);
    shoot("a.gif", whole.subarray(0, 60_000));
    expect(await rig.json("sync")).toMatchObject({ outcome: "ok", fetched: 0, waiting: 1 });
    expect(existsSync(join(rig.folder, "a.gif"))).toBe(false);
    appendFileSync(join(camera.photos, "a.gif"), whole.subarray(60_000));
    expect(await rig.json("sync")).toMatchObject({ fetched: 1, fetched_bytes: whole.length - 60_000 });
    expect(inFolder()).toEqual({ "a.gif": sha256(whole) });

    shoot("old.gif", whole.subarray(0, 500), LONG_AGO);
    // The camera's clock starts anew at each boot, so a date may lie in its future.
    shoot("future.gif", whole.subarray(0, 600), Date.now() / 1000 + 9999);
    const ran = await rig.optocam("sync", "--json");
    expect(ran.json).toMatchObject({ fetched: 1, waiting: 1 });
    expect(ran.stderr).toContain("old.gif: damaged");
    expect(await rig.json("sync", "--settle", "10ms")).toMatchObject({ fetched: 1, waiting: 0 });
  });

  it("resumes after a kill and after a cut", async () => {
    const { rig, relay, shoot, onCamera, inFolder } = await laptopAndCamera({ bitsPerSecond: 8e6 });
    const { length } = shoot("a.jpg", jpeg(2e6));
    const partBytes = () => partsIn(rig.folder).reduce((sum, part) => sum + statSync(part).size, 0);
    const killed = rig.start(["optocam", "sync"]);
    await expect.poll(partBytes).toBeGreaterThan(300_000);
    killed.child.kill("SIGKILL");
    await killed.finished;
    const kept = partBytes();
    const resumed = rig.start(["optocam", "sync", "--json"]);
    await expect.poll(partBytes).toBeGreaterThan(kept);
    relay.cut();
    expect((await resumed.finished).json).toMatchObject({
      outcome: "ok",
      fetched: 1,
      fetched_bytes: length - kept,
    });
    expect(relay.totals.connections).toBe(3);
    expect(inFolder()).toEqual(onCamera());
  });

  it("never appends to a part that is already a photo in the folder", async () => {
    const { rig, shoot, inFolder } = await laptopAndCamera();
    const whole = gif();
    shoot("a.gif", whole.subarray(0, 1000));
    await rig.json("sync");
    linkSync(partsIn(rig.folder)[0], join(rig.folder, "a.gif"));
    shoot("a.gif", whole);
    await rig.json("sync");
    expect(Object.values(inFolder()).sort()).toEqual([sha256(whole.subarray(0, 1000)), sha256(whole)].sort());
  });

  it("fails a photo that differs from the camera's hash or cannot be read, and fetches the rest", async () => {
    const { rig, camera, shoot, inFolder } = await laptopAndCamera();
    camera.replaceApplet("tail", `case $3 in *bad*) $real "$@" | tr 1 2 ;; *) $real "$@" ;; esac`);
    for (const name of ["bad.jpg", "closed.jpg", "good.jpg"]) shoot(name);
    chmodSync(join(camera.photos, "closed.jpg"), 0);
    const ran = await rig.optocam("sync", "--json");
    expect(ran.json).toMatchObject({ outcome: "failed", fetched: 1, failed: 2, waiting: 0 });
    expect(ran.stderr).toMatch(/bad.jpg.*does not match/);
    expect(ran.stderr).toMatch(/closed.jpg.*Permission denied/);
    expect(Object.keys(inFolder()).filter((name) => !name.startsWith("."))).toEqual(["good.jpg"]);
    camera.replaceApplet("tail", `$real "$@"`);
    expect(await rig.json("sync", "--exclude", "closed.jpg")).toMatchObject({ outcome: "ok", fetched: 1 });
  });

  it("syncs a photo and its folder before it records it", async () => {
    const { rig, shoot } = await laptopAndCamera();
    shoot("a.jpg");
    const trace = rig.path("trace");
    await rig.run(["strace", "-fyo", trace, "-e", "fsync,link,linkat", "optocam", "sync"]);
    expect(readFileSync(trace, "utf8")).toMatch(
      /fsync\(\d+<[^>]*optocam-parts\/.*link.*a\.jpg.*fsync\(\d+<[^>]*\/photos>.*fsync\(\d+<[^>]*photos\.jsonl/s,
    );
  });

  it("reads one file at a time, at low priority", async () => {
    const { rig, camera, shoot } = await laptopAndCamera();
    const log = join(camera.photos, ".log");
    writeFileSync(log, "");
    chmodSync(log, 0o666);
    camera.replaceApplet(
      "tail",
      `echo "nice $(cut -d' ' -f19 /proc/$$/stat)" >> .log; $real "$@"; echo end >> .log`,
    );
    for (let n = 0; n < 10; n++) shoot(`${n}.jpg`);
    await rig.json("sync");
    expect(readFileSync(log, "utf8")).toMatch(/^(nice 1[5-9]\nend\n){10}$/);
  });

  it("takes any name as text", async () => {
    const { rig, camera, shoot, onCamera, inFolder } = await laptopAndCamera();
    const folder = join(camera.photos, `it's $(a) "folder"`);
    const names = [
      "$(echo a)",
      "`echo b`",
      "it's",
      'a"b',
      "-n",
      " a  b ",
      "a\nb",
      "a?b",
      "*",
      "\\0101\\c",
      "%s",
      "é",
      "è",
      "ぁ\u0081",
      "a;b&c",
      "\x1b[31m",
      "x".repeat(251),
    ];
    mkdirSync(join(folder, "sub\n"), { recursive: true });
    for (const name of [...names, "sub\n/a"]) shoot(`it's $(a) "folder"/${name}.jpg`);
    rig.env.OPTOCAM_FROM += encodeURI(`/it's $(a) "folder"`);
    expect(await rig.json("sync")).toMatchObject({ outcome: "ok", fetched: names.length + 1 });
    expect(inFolder()).toEqual(contents(folder));
    expect(Object.keys(onCamera())).toHaveLength(names.length + 1);

    writeFileSync(Buffer.concat([Buffer.from(`${folder}/`), Buffer.from("\xff.jpg", "latin1")]), jpeg());
    expect((await rig.optocam("sync")).stderr).toContain("not UTF-8");
  });

  it("follows no link out of the folder", async () => {
    const { rig, camera, shoot } = await laptopAndCamera();
    mkdirSync(join(camera.photos, "trip"));
    shoot("trip/a.jpg");
    symlinkSync(rig.store, join(rig.folder, "trip"));
    expect(await rig.json("sync")).toMatchObject({ outcome: "failed", fetched: 0 });
    expect(readdirSync(rig.store)).toEqual([]);
  });

  it("is quiet about a camera that is off, and still stores what it has", async () => {
    const { rig, camera, relay, shoot, onCamera } = await laptopAndCamera();
    shoot("a.jpg");
    await rig.json("sync");
    relay.goDown("drop");
    expect(await rig.optocam("sync", "--quiet", "--warn-after", "0s")).toMatchObject({
      code: 2,
      stdout: "",
      stderr: "",
    });
    rig.env.OPTOCAM_TO = rig.store;
    expect(await rig.json("sync")).toMatchObject({
      outcome: "unreachable",
      reason: "camera_away",
      fetched: 0,
      uploaded: 1,
    });
    relay.comeBack();
    shoot("b.jpg");
    expect(await rig.json("sync")).toMatchObject({ outcome: "ok", fetched: 1, uploaded: 1 });
    expect(rig.stored()).toEqual(onCamera());

    shoot("c.jpg");
    expect(await rig.json("sync", "--to", rig.path("away"))).toMatchObject({
      outcome: "unreachable",
      fetched: 1,
    });
    camera.makeHostKey();
    await camera.switchOff();
    await camera.switchOn();
    expect((await rig.optocam("sync", "--quiet", "--to", rig.path("away"))).stderr).toContain("has changed");
  });

  it("gives up on a link that goes silent within 15 s", async () => {
    const { rig, relay, shoot } = await laptopAndCamera({ bitsPerSecond: 4e6 });
    shoot("a.jpg", jpeg(2e6));
    const running = rig.start(["optocam", "sync", "--json"]);
    await expect.poll(() => relay.totals.down).toBeGreaterThan(200_000);
    relay.freeze();
    const began = Date.now();
    expect((await running.finished).json).toMatchObject({ reason: "camera_away", waiting: 1 });
    expect(Date.now() - began).toBeLessThan(15_000);
  });

  it("refuses a changed host key unless that one camera is named", async () => {
    const { rig, camera, shoot } = await laptopAndCamera();
    shoot("a.jpg");
    await camera.switchOff();
    camera.makeHostKey();
    await camera.switchOn();
    const refused = await rig.optocam("sync", "--quiet", "--any-host-key", "another-camera");
    expect(refused.code).toBe(2);
    expect(refused.stderr).toMatch(/has changed.*--any-host-key 127/s);
    expect(await rig.json("sync", "--any-host-key", LOOPBACK)).toMatchObject({ outcome: "ok", fetched: 1 });
  });

  it("names a missing folder, a missing program and a wrong password, even with --quiet", async () => {
    const { rig, camera } = await laptopAndCamera();
    const complaint = async (env = {}) => (await rig.run(["optocam", "sync", "--quiet"], { env })).stderr;
    expect(await complaint({ OPTOCAM_FROM: `${rig.env.OPTOCAM_FROM}/none` })).toContain("has no folder");
    expect(await complaint({ OPTOCAM_FROM: rig.env.OPTOCAM_FROM.replace(/(:\d+)\/.*/, "$1/~/photos") })).toBe(
      "",
    );
    camera.replaceApplet("sha256sum");
    expect(await complaint()).toContain("sha256sum: not found");
    const refused = await complaint({ OPTOCAM_FROM_PASSWORD: "wrong-secret" });
    expect(refused).toContain("refused the login");
    expect(refused).not.toContain("wrong-secret");
  });

  it.each(["sync", "work"])(
    "%s pings while the camera is off, and not while its login is refused",
    async (name) => {
      const { rig, relay } = await laptopAndCamera();
      let pings = 0;
      rig.env.OPTOCAM_PING = await serveHttp((_, response) => response.end(String(++pings)));
      expect(await rig.json(name)).toMatchObject({ outcome: "invalid" });
      Object.assign(rig.env, { OPTOCAM_TO: rig.store });
      relay.goDown("drop");
      const whileOff = rig.start(["optocam", name]);
      await expect.poll(() => pings).toBe(1);
      whileOff.child.kill("SIGTERM");
      await whileOff.finished;

      relay.comeBack();
      rig.photo("a.jpg");
      const refused = rig.start(["optocam", name], { env: { OPTOCAM_FROM_PASSWORD: "wrong" } });
      await expect.poll(refused.stderr).toContain("refused the login");
      await expect.poll(() => rig.storedNames()).toEqual(["a.jpg"]);
      // `work` checks once more, as it stops, whether a ping is due.
      refused.child.kill("SIGTERM");
      await refused.finished;
      expect(pings).toBe(1);
    },
  );

  it("also reads a camera with OpenSSH and GNU tools, as on Pi OS, with a key", async () => {
    const rig = new Rig();
    const servers = newServerGroup();
    const sshd = await startSshd(servers);
    sshd.trustFrom(rig.home);
    mkdirSync(join(sshd.root, "photos"));
    for (const name of ["a.jpg", "é\nb.jpg"]) writeFileSync(join(sshd.root, "photos", name), jpeg());
    Object.assign(rig.env, { OPTOCAM_TO: "", OPTOCAM_FROM_KEY: sshd.key });
    const from = `ssh://${SSH_LOGIN.user}@${LOOPBACK}:${sshd.port}/~/photos`;
    expect(await rig.json("sync", "--from", from)).toMatchObject({ outcome: "ok", fetched: 2 });
    expect(contents(rig.folder)).toEqual(contents(join(sshd.root, "photos")));
  });

  it("is in the library", async () => {
    const { rig, shoot } = await laptopAndCamera();
    shoot("a.jpg");
    const program = `require(process.argv[1]).sync({ from: process.argv[2] }).then((r) => console.log(JSON.stringify(r)))`;
    const ran = await rig.run(
      ["node", "-e", program, join(ROOT, "dist/optocam-library.cjs"), rig.env.OPTOCAM_FROM],
      { env: { OPTOCAM_FROM: "" } },
    );
    expect(ran.json).toMatchObject({ outcome: "ok", fetched: 1 });
  });
});

describe("work --from ssh://", () => {
  it.each([false, true])(
    "picks up a camera within seconds of its return (with a store: %s)",
    async (hasStore) => {
      const { rig, relay, shoot, onCamera } = await laptopAndCamera();
      if (hasStore) rig.env.OPTOCAM_TO = rig.store;
      const arrived = (name: string) => () =>
        existsSync(join(hasStore ? join(rig.store, "cam") : rig.folder, name));
      relay.goDown("drop");
      const work = rig.start(["optocam", "work", "--json"]);
      await expect.poll(work.stdout).toContain("camera_away");
      shoot("a.jpg");
      relay.comeBack();
      await expect.poll(arrived("a.jpg"), { timeout: 8000 }).toBe(true);
      shoot("b.jpg");
      await expect.poll(arrived("b.jpg"), { timeout: 8000 }).toBe(true);
      expect(relay.totals.connections).toBe(1);
      work.child.kill("SIGTERM");
      const { code, lines } = await work.finished;
      expect(code).toBe(0);
      expect(lines.filter(({ level }) => level === "warning")).toEqual([]);
      expect(lines.filter(({ event }) => /^camera_|fetched/.test(event)).length).toBe(4);
      expect(contents(rig.folder)).toEqual(onCamera());
    },
  );
});
