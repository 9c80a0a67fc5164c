// A real nginx behind a proxy that misbehaves, or a link that does.
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, it, onTestFinished } from "vitest";
import { LOOPBACK, ServerGroup } from "../../support/daemon.ts";
import { type Interceptor, type ProxiedRequest, passOn, startFaultProxy } from "../../support/fault-proxy.ts";
import { type Link, startRelay } from "../../support/relay.ts";
import { davServer, startNginx } from "../../support/store-servers.ts";
import { refusingPort } from "../../support/test-servers.ts";
import { laptopOf } from "../manifest/support.ts";
import { contents, jpeg, Rig } from "../rig.ts";
import { newFolder } from "./contract.ts";
import { httpContract } from "./http-contract.ts";

const serverGroup = new ServerGroup();
let nginx: Awaited<ReturnType<typeof startNginx>>;
beforeAll(async () => {
  nginx = await startNginx(serverGroup);
});
afterAll(() => serverGroup.stop());

/** One failure that counts against a photo makes it a dead letter. */
async function rigAt(port: number, scheme?: string): Promise<Rig> {
  const rig = await Rig.withRedis();
  const folder = newFolder();
  rig.store = join(nginx.root, folder);
  Object.assign(rig.env, davServer(port, scheme).env(folder), { OPTOCAM_MAX_RETRIES: "1" });
  return rig;
}

async function proxied(intercept: Interceptor, tls?: Parameters<typeof startFaultProxy>[2]) {
  const proxy = await startFaultProxy(nginx.port, intercept, tls);
  onTestFinished(proxy.stop);
  return { proxy, rig: await rigAt(proxy.port, tls && "https") };
}

async function linked(link: Link) {
  const relay = await startRelay(nginx.port, link);
  onTestFinished(relay.stop);
  return { relay, rig: await rigAt(relay.port) };
}

const isPhoto = ({ method, body }: ProxiedRequest) => method === "PUT" && body.length > 1500;
const photosSent = ({ seen }: Awaited<ReturnType<typeof startFaultProxy>>) =>
  seen.filter(({ method, headers }) => method === "PUT" && Number(headers["content-length"]) > 1500).length;
const OUTAGE = { outcome: "unreachable", failed: 0, dead: 0 };

httpContract({
  async prepare(rig) {
    const { proxy, rig: pointed } = await proxied(passOn);
    rig.store = pointed.store;
    Object.assign(rig.env, {
      OPTOCAM_TO: pointed.env.OPTOCAM_TO,
      OPTOCAM_TO_PASSWORD: pointed.env.OPTOCAM_TO_PASSWORD,
    });
    return proxy;
  },
  remove({ store }, names) {
    for (const name of readdirSync(join(store, "cam")))
      if (names.test(name)) rmSync(join(store, "cam", name), { recursive: true });
  },
});

it("replaces nothing behind a proxy that drops Overwrite, and has doctor say so", async () => {
  const { rig } = await proxied(({ headers: { overwrite: _, ...headers }, ...asked }, forward) =>
    forward({ ...asked, headers }),
  );
  const taken: string[] = [];
  for (let shot = 0; shot < 2; shot++) {
    rig.photo("a.jpg");
    taken.push(contents(rig.folder)["a.jpg"]);
    expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 1 });
    await rig.db.flushall();
  }
  expect(rig.stored()).toEqual({ "a.jpg": taken[0], [`a-${taken[1].slice(0, 8)}.jpg`]: taken[1] });
  expect((await rig.json("doctor")).checks).toContainEqual(
    expect.objectContaining({ status: "warning", detail: expect.stringContaining("Overwrite") }),
  );
});

it("makes one failed login, and no more until the password changes or doctor asks", async () => {
  const { rig, proxy } = await proxied(passOn);
  rig.photos(20);
  await rig.optocam("sync");
  rig.photos(20);
  const password = rig.env.OPTOCAM_TO_PASSWORD;
  proxy.seen.length = 0;
  rig.env.OPTOCAM_TO_PASSWORD = "wrong";
  for (const command of ["sync", "sync", "verify"])
    expect(await rig.json(command)).toMatchObject({
      outcome: "unreachable",
      message: expect.stringContaining("401"),
    });
  expect(proxy.seen).toHaveLength(1);
  await rig.optocam("doctor");
  rig.env.OPTOCAM_TO_PASSWORD = "wrong too";
  await rig.optocam("verify");
  expect(proxy.seen).toHaveLength(3);

  rig.env.OPTOCAM_TO_PASSWORD = password;
  proxy.intercept = () => ({ status: 401 });
  await rig.optocam("sync");
  proxy.intercept = passOn;
  expect(await rig.json("sync")).toMatchObject(OUTAGE);
  await rig.optocam("doctor");
  expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 20 });
});

it("works behind a proxy that changes Host", async () => {
  const { rig } = await proxied((asked, forward) =>
    forward({ ...asked, headers: { ...asked.headers, host: "backend" } }),
  );
  rig.photos(3);
  expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 3 });
  await rig.expectAllStored();
});

it.each([
  ["names that begin with a dot", "location ~ /\\. { deny all; }"],
  ["unknown extensions", "location ~ \\.(?!jpg$)[^./]+$ { return 404; }"],
])("works on a server that refuses %s", async (_, rules) => {
  const server = await startNginx(serverGroup, { rules });
  const rig = await Rig.withRedis();
  Object.assign(rig.env, server.env("x"));
  rig.store = join(server.root, "x");
  rig.photos(3);
  expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 3 });
  await rig.expectAllStored();
  expect(await rig.json("doctor")).toMatchObject({ outcome: "ok" });
  expect(await rig.json("verify", "--repair")).toMatchObject({ outcome: "ok", checked: 3 });
  expect(await rig.json("prune", "--keep", "0", "--yes")).toMatchObject({ outcome: "ok", deleted: 3 });
});

it("keeps temporary files few while the link drops after each upload", async () => {
  let downUntil = 0;
  const { rig, proxy } = await proxied(async (asked, forward) => {
    if (Date.now() < downUntil) return undefined;
    const answer = await forward(asked);
    if (!isPhoto(asked)) return answer;
    downUntil = Date.now() + 80;
    return undefined;
  });
  rig.photos(4);
  for (let syncs = 0; syncs < 3; syncs++) expect(await rig.json("sync")).toMatchObject(OUTAGE);
  expect(photosSent(proxy)).toBeGreaterThan(15);
  expect(rig.temporaries().length).toBeLessThan(7);
});

it("sends each photo once, reads none back, reuses connections and is silent when idle", async () => {
  const { rig, proxy } = await proxied(passOn);
  rig.photos(60);
  await rig.optocam("sync");
  await rig.expectAllStored();
  const count = (wanted: string) => proxy.seen.filter(({ method }) => method === wanted).length;
  // Two small files and one MOVE find out whether the server honours Overwrite.
  // One more PUT and MOVE store the manifest's piece.
  expect([count("PUT"), count("MOVE"), count("GET")]).toEqual([63, 62, 0]);
  expect(new Set(proxy.seen.map(({ from }) => from)).size).toBeLessThan(60);
  proxy.seen.length = 0;
  expect(await rig.json("sync")).toMatchObject({ outcome: "ok" });
  expect(proxy.seen).toEqual([]);
});

it("never names an upload that the server kept short", async () => {
  let cuts = 3;
  const { rig } = await proxied((asked, forward) =>
    forward(isPhoto(asked) && cuts-- > 0 ? { ...asked, body: asked.body.subarray(0, 900) } : asked),
  );
  rig.photos(3);
  expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 3 });
  await rig.expectAllStored();
});

it("checks a MOVE whose reply is lost by reading the photo back", async () => {
  const { rig, proxy } = await proxied(async (asked, forward) => {
    const answer = await forward(asked);
    return asked.method === "MOVE" ? undefined : answer;
  });
  rig.photos(3);
  expect(await rig.json("sync")).toMatchObject({ outcome: "ok" });
  await rig.expectAllStored();
  expect(photosSent(proxy)).toBe(3);
});

it("loses nothing to a server that is slow between looking at a name and taking it", async () => {
  const { rig } = await proxied(async (asked, forward) => {
    if (asked.method !== "MOVE") return forward(asked);
    const path = new URL(String(asked.headers.destination)).pathname;
    if ((await forward({ ...asked, method: "HEAD", path })).status === 200) return { status: 412 };
    await sleep(1500);
    return forward({ ...asked, headers: { ...asked.headers, overwrite: "T" } });
  });
  const cameras = [rig, rig.neighbour(), rig.neighbour()];
  for (const camera of cameras) {
    Object.assign(camera.env, { ...rig.env, HOME: camera.home });
    camera.photos(4);
  }
  await Promise.all(cameras.map((camera) => camera.optocam("sync")));
  const taken = cameras.flatMap(({ folder }) => Object.values(contents(folder)));
  expect(Object.values(rig.stored()).sort()).toEqual(taken.sort());
});

it.each([429, 500, 502, 503, 507])("pauses on %i and fails no photo", async (status) => {
  let taken = 0;
  const { rig, proxy } = await proxied((asked, forward) =>
    isPhoto(asked) && taken++ >= 3 ? { status } : forward(asked),
  );
  rig.photos(12);
  expect(await rig.json("sync")).toMatchObject({ ...OUTAGE, message: expect.stringContaining(`${status}`) });
  proxy.intercept = passOn;
  expect(await rig.json("sync")).toMatchObject({ outcome: "ok" });
  await rig.expectAllStored();
});

it("says how many photos arrived before the store failed", async () => {
  let taken = 0;
  const { rig } = await proxied((asked, forward) =>
    isPhoto(asked) && taken++ >= 3 ? { status: 507 } : forward(asked),
  );
  rig.photos(5);
  expect(await rig.optocam("sync")).toMatchObject({
    code: 2,
    stdout: expect.stringContaining("Stored 3 photos"),
  });
});

it("waits for a short Retry-After, and keeps a long one for the next sync", async () => {
  let wait = "2";
  const { rig, proxy } = await proxied((asked, forward) =>
    proxy.seen.length === 1 ? { status: 429, headers: { "retry-after": wait } } : forward(asked),
  );
  rig.photo("a.jpg");
  expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 1 });
  expect(proxy.seen[1].at - proxy.seen[0].at).toBeGreaterThanOrEqual(1990);
  wait = new Date(Date.now() + 600_000).toUTCString();
  proxy.seen.length = 0;
  rig.photo("b.jpg");
  expect(await rig.json("sync")).toMatchObject(OUTAGE);
  expect(await rig.json("sync")).toMatchObject(OUTAGE);
  expect(proxy.seen).toHaveLength(1);
});

it.each([403, 415, 500, undefined])(
  "fails only the photo that meets %s while others pass",
  async (status) => {
    const odd = jpeg(9000);
    const { rig } = await proxied((asked, forward) =>
      asked.body.equals(odd) ? status && { status } : forward(asked),
    );
    rig.photos(8);
    rig.photo("odd.jpg", odd);
    expect(await rig.json("sync")).toMatchObject({ outcome: "failed", uploaded: 8, dead: 1 });
    expect((await rig.json("dead")).entries).toMatchObject([{ image_id: expect.stringMatching(/odd.jpg$/) }]);
  },
);

it.each([
  ["a photo", 200_000, 100_000],
  ["a video", 10_000_000, 9_000_000],
])("does not fail %s that a full disk has no room for, while smaller photos pass", async (_, size, free) => {
  const { rig } = await proxied((asked, forward) =>
    asked.body.length > free ? { status: 500 } : forward(asked),
  );
  rig.photos(2);
  rig.photo("large.jpg", jpeg(size));
  expect(await rig.json("sync")).toMatchObject({ ...OUTAGE, uploaded: 2 });
  expect(await laptopOf(rig).json("ls")).toMatchObject({ count: 2 });
});

it("writes the manifest that an earlier sync could not, though every waiting photo still fails", async () => {
  let refused = /large|optocam-manifest\/./;
  const { rig } = await proxied((asked, forward) =>
    refused.test(String(asked.headers.destination)) ? { status: 507 } : forward(asked),
  );
  rig.photo("a.jpg");
  expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 1 });
  refused = /large/;
  rig.photo("large.jpg");
  expect(await rig.json("sync")).toMatchObject({ ...OUTAGE, uploaded: 0 });
  expect(await laptopOf(rig).json("ls")).toMatchObject({ count: 1 });
});

it("fails videos in a folder that keeps getting a 502, while a photo passes", async () => {
  const { rig } = await proxied((asked, forward) =>
    String(asked.headers.destination).includes("/blocked") ? { status: 502 } : forward(asked),
  );
  rig.photo("a.jpg");
  for (const name of ["a", "b", "c"]) rig.photo(`blocked/${name}.jpg`, jpeg(9_000_000));
  expect(await rig.json("sync")).toMatchObject({ outcome: "failed", uploaded: 1, dead: 3 });
});

it("does not blame the store for a stop during a test file", async () => {
  let isProbing = false;
  const { rig } = await proxied((asked, forward) => {
    isProbing ||= asked.path.includes(".probe.");
    if (isProbing) return new Promise(() => {});
    return String(asked.headers.destination).includes("/blocked") ? { status: 502 } : forward(asked);
  });
  for (const name of ["a.jpg", "blocked/a.jpg", "blocked/b.jpg", "blocked/c.jpg"]) rig.photo(name);
  const worker = await rig.work();
  await expect.poll(() => isProbing).toBe(true);
  worker.child.kill("SIGTERM");
  await worker.finished;
  expect(worker.logged("outage")).toEqual([]);
});

it.each([1, 6])("blames nginx's default size limit, by its name, for %i photos", async (count) => {
  const rig = await rigAt((await startNginx(serverGroup, { bodyLimit: "" })).port);
  rig.photos(count, 3_000_000);
  const hint = expect.stringContaining("client_max_body_size");
  expect(await rig.json("sync")).toMatchObject({ ...OUTAGE, hint });
});

it("fails one photo above the size limit while smaller ones pass", async () => {
  const rig = await rigAt((await startNginx(serverGroup, { bodyLimit: "" })).port);
  rig.photos(4);
  rig.photo("large.jpg", jpeg(3_000_000));
  expect(await rig.json("sync")).toMatchObject({ uploaded: 4, dead: 1 });
  expect((await rig.json("dead")).entries[0].reason).toContain("client_max_body_size");
});

const failedCheck = (hint: string) =>
  expect.objectContaining({ name: "store", status: "failed", hint: expect.stringContaining(hint) });

it("has doctor find nginx's default size limit", async () => {
  const rig = await rigAt((await startNginx(serverGroup, { bodyLimit: "" })).port);
  expect((await rig.json("doctor")).checks).toContainEqual(failedCheck("client_max_body_size"));
});

it.each(["PROPFIND", "MOVE"])("has doctor find a server that does not allow %s", async (method) => {
  const { rig } = await proxied((asked, forward) =>
    asked.method === method ? { status: 405 } : forward(asked),
  );
  expect((await rig.json("doctor")).checks).toContainEqual(failedCheck(method));
});

it("asks again for a listing that failed, and does not send its photos again", async () => {
  let listings = 0;
  const { rig, proxy } = await proxied((asked, forward) =>
    asked.headers.depth === "1" && ++listings <= 2 ? { status: 500 } : forward(asked),
  );
  rig.photos(5);
  expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 5 });
  await rig.expectAllStored();
  expect(photosSent(proxy)).toBe(5);
});

it("follows no redirect to another host", async () => {
  const other = await startFaultProxy(nginx.port);
  onTestFinished(other.stop);
  const location = `http://${LOOPBACK}:${other.port}/elsewhere`;
  const { rig } = await proxied(() => ({ status: 307, headers: { location } }));
  rig.photo("a.jpg");
  expect(await rig.json("sync")).toMatchObject({ ...OUTAGE, hint: expect.stringContaining(location) });
  expect(other.seen).toEqual([]);
});

it("takes no web page for a store", async () => {
  const { rig } = await proxied(() => ({ status: 200, body: Buffer.from("<html><p>Please log in</html>") }));
  rig.photo("a.jpg");
  expect(await rig.json("sync")).toMatchObject({ ...OUTAGE, uploaded: 0 });
});

it("verifies TLS, and works behind a proxy that ends it", async () => {
  const { ca, cert, key } = serverGroup.certificates();
  const { rig, proxy } = await proxied(passOn, { cert: readFileSync(cert), key: readFileSync(key) });
  rig.photos(3, 700_000);
  expect(await rig.json("sync")).toMatchObject({ ...OUTAGE, hint: expect.stringContaining("OPTOCAM_TO_CA") });
  expect(proxy.seen).toEqual([]);
  rig.env.OPTOCAM_TO_CA = ca;
  expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 3 });
  await rig.expectAllStored();
});

it("sends everything again to an emptied store with --new-store", async () => {
  const rig = await rigAt(nginx.port);
  rig.photos(3);
  await rig.optocam("sync");
  rmSync(rig.store, { recursive: true });
  expect(await rig.json("sync", "--new-store")).toMatchObject({ uploaded: 3 });
  expect(await rig.json("sync")).toMatchObject({ uploaded: 0, already_stored: 0 });
  await rig.expectAllStored();
});

it("notices a store that is emptied under a running worker", async () => {
  const rig = await rigAt(nginx.port);
  rig.photos(3);
  const worker = await rig.work();
  await expect.poll(async () => (await rig.json("ls")).count).toBe(3);
  rmSync(rig.store, { recursive: true });
  rig.photo("b.jpg");
  await expect.poll(() => worker.logged("outage")[0]?.reason).toContain("emptied");
  expect(await rig.json("ls")).toMatchObject({ count: 3 });
});

it("ends as unreachable when nothing listens", async () => {
  const rig = await rigAt(await refusingPort());
  rig.photos(2);
  expect(await rig.json("sync")).toMatchObject({ ...OUTAGE, waiting: 2 });
});

it("finishes an upload that takes longer than the stall deadline", async () => {
  const { rig, relay } = await linked({ bitsPerSecond: 1e6 });
  rig.photos(1, 2_000_000);
  expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 1 });
  expect(relay.totals.up).toBeLessThan(2_100_000);
});

it("waits for an upload that a proxy has buffered, while the store still answers", async () => {
  const { rig } = await proxied(async (asked, forward) => {
    if (isPhoto(asked)) await sleep(13_000);
    return forward(asked);
  });
  rig.photos(1, 400_000);
  expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 1 });
});

it("rides out a link that keeps breaking", async () => {
  const { rig, relay } = await linked({ roundTripMs: 10, bitsPerSecond: 40e6 });
  rig.photos(40, 200_000);
  const cutting = setInterval(relay.cut, 400);
  onTestFinished(() => clearInterval(cutting));
  expect(await rig.json("sync")).toMatchObject({ failed: 0, dead: 0 });
  clearInterval(cutting);
  expect(await rig.json("sync")).toMatchObject({ outcome: "ok" });
  expect(rig.stored()).toMatchObject(contents(rig.folder));
  expect(rig.storedNames()).toHaveLength(40);
});

it.each(["killed", "killed and its entry reclaimed", "answered with an error"])(
  "keeps one copy of a photo that was stored beside its name when its worker was %s",
  async (ending) => {
    const { proxy, rig } = await proxied(passOn);
    rig.photo("a.jpg");
    let sync: ReturnType<Rig["start"]> | undefined;
    proxy.intercept = async (asked, forward) => {
      if (asked.method !== "MOVE" || !/\/a(-\w+)?\.jpg$/.test(String(asked.headers.destination)))
        return forward(asked);
      // Another camera has the plain name for a moment.
      if (String(asked.headers.destination).endsWith("/a.jpg")) return { status: 412 };
      await forward(asked);
      proxy.intercept = passOn;
      if (ending.startsWith("killed")) sync?.child.kill("SIGKILL");
      return { status: 503 };
    };
    sync = rig.start(["optocam", "sync"]);
    await sync.finished;
    if (ending.endsWith("reclaimed"))
      expect(await rig.json("reclaim", "--min-idle", "0")).toMatchObject({ reclaimed: 1 });
    expect(await rig.json("sync")).toMatchObject({ outcome: "ok", waiting: 0 });
    expect(rig.storedNames()).toEqual([expect.stringMatching(/a-[0-9a-f]{8}\.jpg$/)]);
  },
);
