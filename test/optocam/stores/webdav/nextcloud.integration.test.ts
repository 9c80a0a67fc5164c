// Nextcloud's chunked upload as its developer manual describes it, imitated by a proxy in front of nginx.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { afterAll, beforeAll, expect, it, onTestFinished } from "vitest";
import { ServerGroup } from "../../../support/daemon.ts";
import { type Interceptor, startFaultProxy } from "../../../support/fault-proxy.ts";
import { startNginx } from "../../../support/store-servers.ts";
import { contents, jpeg, Rig } from "../../rig.ts";
import { storedIn } from "../contract.ts";
import { resumeContract, zeroSomeBytes } from "../resume-contract.ts";

const serverGroup = new ServerGroup();
let nginx: Awaited<ReturnType<typeof startNginx>>;
beforeAll(async () => {
  nginx = await startNginx(serverGroup);
});
afterAll(() => serverGroup.stop());

const chunksIn = (folder: string) =>
  readdirSync(folder)
    .sort()
    .map((name) => join(folder, name));

const nextcloud: Interceptor = async (request, forward) => {
  const { method, path, headers } = request;
  if (!path.includes("/uploads/") || method === "PROPFIND") return forward(request);
  if (!headers.destination) return { status: 400 };
  if (method === "PUT" && !/^\d{1,5}$/.test(basename(path))) return { status: 400 };
  if (method !== "MOVE") return forward(request);
  const folder = join(nginx.root, dirname(path));
  const chunks = chunksIn(folder).map((chunk) => readFileSync(chunk));
  const body = Buffer.concat(chunks);
  const isSound = chunks.slice(0, -1).every(({ length }) => length >= 5 * 1024 ** 2);
  if (basename(path) !== ".file" || !isSound || body.length !== Number(headers["oc-total-length"]))
    return { status: 400 };
  rmSync(folder, { recursive: true });
  const date = new Date(Number(headers["x-oc-mtime"]) * 1000).toUTCString();
  const { authorization, host } = headers;
  const target = new URL(String(headers.destination)).pathname;
  return forward({
    method: "PUT",
    path: target,
    headers: { authorization, host, date, "content-length": "1" },
    body,
  });
};

let sites = 0;

async function prepare(rig: Rig, intercept = nextcloud) {
  const proxy = await startFaultProxy(nginx.port, intercept);
  onTestFinished(proxy.stop);
  const dav = `site${sites++}/remote.php/dav`;
  rig.store = join(nginx.root, dav, "uploads/camera");
  mkdirSync(rig.store, { recursive: true });
  await rig.run(["chmod", "-R", "a+rwX", join(nginx.root, dav)]);
  Object.assign(rig.env, nginx.env(`${dav}/files/camera/Photos`, proxy.port));
}

const chunksOf = ({ store }: Rig) => chunksIn(store).filter(existsSync).flatMap(chunksIn);

resumeContract({
  prepare,
  isSwept: false,
  heldBytes: (rig) => chunksOf(rig).reduce((sum, chunk) => sum + statSync(chunk).size, 0),
  damagePart: (rig) => zeroSomeBytes(chunksOf(rig)[0]),
});

it("sends a file in one piece where the uploads folder is closed", async () => {
  const rig = await Rig.withRedis();
  await prepare(rig, (request, forward) =>
    request.path.includes("/uploads/") ? { status: 404 } : forward(request),
  );
  rig.photo("a.jpg", jpeg(6e6));
  expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 1 });
  expect(await storedIn(rig)).toEqual(contents(rig.folder));
});
