import { readFileSync } from "node:fs";
import aws4 from "aws4";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { contentOf } from "../../../../src/optocam/stores/store.ts";
import { LOOPBACK, ServerGroup } from "../../../support/daemon.ts";
import { type Interceptor, passOn, startFaultProxy } from "../../../support/fault-proxy.ts";
import { S3_KEYS, type StoreServer, s3Request, startRadosgw } from "../../../support/store-servers.ts";
import { contents, jpeg, Rig, sha256 } from "../../rig.ts";
import { newFolder, storeContract, storedIn, storeOf, temporaryWriters, transfer } from "../contract.ts";
import { httpContract } from "../http-contract.ts";
import { resumeContract } from "../resume-contract.ts";

const serverGroup = new ServerGroup();
let server: StoreServer;
beforeAll(async () => {
  server = await startRadosgw(serverGroup);
});
afterAll(() => serverGroup.stop());

const error = (status: number, code: string, more = "") => ({
  status,
  body: Buffer.from(`<Error><Code>${code}</Code>${more}</Error>`),
});

const ignoreCondition: Interceptor = ({ headers: { "if-none-match": _, ...headers }, ...asked }, forward) => {
  const signed = aws4.sign({ service: "s3", method: asked.method, path: asked.path, headers }, S3_KEYS);
  return forward({ ...asked, headers: { ...headers, authorization: String(signed.headers?.Authorization) } });
};

const refuseCondition: Interceptor = (asked, forward) =>
  asked.headers["if-none-match"] ? error(501, "NotImplemented") : forward(asked);

async function through(rig: Rig, intercept?: Interceptor) {
  const proxy = await startFaultProxy(server.port, intercept);
  onTestFinished(proxy.stop);
  Object.assign(rig.env, server.env(newFolder(), intercept ? proxy.port : server.port));
  return proxy;
}

async function rigForParts(intercept?: Interceptor) {
  const rig = await Rig.withRedis();
  return { rig, proxy: await through(rig, intercept) };
}

const unfinishedUploads = async () =>
  (await (await s3Request(server.port, "GET", "/photos?uploads=")).text()).match(/<Upload>/g) ?? [];

describe.each([
  ["honours", undefined],
  ["ignores", ignoreCondition],
  ["refuses", refuseCondition],
])("a server that %s conditional PUTs", (_, intercept) => {
  storeContract({
    prepare: (rig) => through(rig, intercept),
    tamper: ({ env }, key, body) =>
      s3Request(server.port, body ? "PUT" : "DELETE", encodeURI(`${env.OPTOCAM_TO.slice(4)}/${key}`), body),
  });

  it("sends a large file in parts, and replaces nothing with one", async () => {
    const { rig } = await rigForParts(intercept);
    const [first, second] = [jpeg(16 * 1024 ** 2 - 14), jpeg(9e6)];
    for (const content of [first, second]) {
      rig.photo("a b+ü.jpg", content);
      expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 1 });
    }
    const beside = `a b+ü-${sha256(second).slice(0, 8)}.jpg`;
    expect(await storedIn(rig)).toEqual({ "a b+ü.jpg": sha256(first), [beside]: sha256(second) });
    expect(await unfinishedUploads()).toEqual([]);
    expect(await temporaryWriters(await storeOf(rig))).toEqual([]);
  });
});

/** The path of the rig's one unfinished upload, with its ID. */
async function uploadOf({ env }: Rig): Promise<string | undefined> {
  const prefix = encodeURIComponent(env.OPTOCAM_TO.slice("s3://photos/".length));
  const uploads = await (await s3Request(server.port, "GET", `/photos?uploads=&prefix=${prefix}`)).text();
  const [, key, id] = /<Upload><Key>(.*?)<.*?<UploadId>(.*?)</.exec(uploads) ?? [];
  return key && `/photos/${encodeURI(key)}?uploadId=${id}`;
}

resumeContract({
  prepare: (rig) => through(rig),
  async heldBytes(rig) {
    const upload = await uploadOf(rig);
    const parts = upload ? await (await s3Request(server.port, "GET", upload)).text() : "";
    return [...parts.matchAll(/<Size>(\d+)/g)].reduce((sum, [, size]) => sum + Number(size), 0);
  },
  damagePart: async (rig) =>
    s3Request(server.port, "PUT", `${await uploadOf(rig)}&partNumber=1`, "x".repeat(5 * 1024 ** 2)),
});

it("sends no parts that could replace the photo of another camera of the same name", async () => {
  const { rig, proxy } = await rigForParts((request, forward) =>
    request.method === "POST" ? ignoreCondition(request, forward) : forward(request),
  );
  const other = rig.neighbour();
  Object.assign(other.env, { ...rig.env, HOME: other.home });
  other.photo("a.jpg");
  await other.optocam("sync");
  rig.photo("b.jpg", jpeg(9e6));
  expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 1 });
  expect(proxy.seen.filter(({ path }) => path.includes("b.jpg")).map(({ method }) => method)).toEqual([
    "PUT",
  ]);
  expect(await unfinishedUploads()).toEqual([]);
});

const keysIn = async (path: string, element = "Contents") =>
  [
    ...(await (await s3Request(server.port, "GET", path)).text()).matchAll(
      new RegExp(`<${element}><Key>(.*?)<`, "g"),
    ),
  ].map(([, key]) => key);

httpContract({
  prepare: (rig) => through(rig, passOn),
  async remove({ env }, names) {
    const prefix = `${env.OPTOCAM_TO.slice("s3://photos/".length)}/cam/`;
    for (const key of await keysIn(`/photos?prefix=${encodeURIComponent(prefix)}`))
      if (names.test(key.slice(prefix.length)))
        await s3Request(server.port, "DELETE", encodeURI(`/photos/${key}`));
  },
});

it("takes the word of a server whose ETag is no MD5 only after asking it", async () => {
  const rig = await Rig.withRedis();
  const { seen } = await through(rig, async (asked, forward) => {
    const answer = await forward(asked);
    return { ...answer, headers: { ...answer.headers, etag: '"encrypted"' } };
  });
  rig.photo("a.jpg");
  expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 1 });
  expect(seen.filter(({ path }) => path.endsWith("a.jpg")).map(({ method }) => method)).toEqual([
    "PUT",
    "HEAD",
  ]);
});

it("knows an archived photo, and stores a new one of its name beside it", async () => {
  const rig = await Rig.withRedis();
  const proxy = await through(rig, (asked, forward) =>
    asked.method === "GET" && asked.path.endsWith(".jpg") ? error(403, "InvalidObjectState") : forward(asked),
  );
  rig.photos(2);
  await rig.optocam("sync");
  const first = contents(rig.folder);
  await rig.db.flushall();
  const second = sha256(readFileSync(rig.photo("Optocamzero_1.jpg")));
  expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 1, already_stored: 1 });
  expect(await rig.json("prune", "--keep", "0", "--yes")).toMatchObject({ deleted: 0 });
  proxy.intercept = passOn;
  expect(await storedIn(rig)).toEqual({ ...first, [`Optocamzero_1-${second.slice(0, 8)}.jpg`]: second });
});

it("leaves one version of each staged photo in a bucket that keeps versions", async () => {
  await s3Request(server.port, "PUT", "/versioned");
  const enabled = "<VersioningConfiguration><Status>Enabled</Status></VersioningConfiguration>";
  await s3Request(server.port, "PUT", "/versioned?versioning=", enabled);
  const rig = await Rig.withRedis();
  let lostDeletes = 1;
  await through(rig, (asked, forward) =>
    asked.method === "DELETE" && lostDeletes-- > 0 ? error(503, "SlowDown") : refuseCondition(asked, forward),
  );
  rig.env.OPTOCAM_TO = "s3://versioned";
  rig.photos(2);
  for (const command of ["sync", "doctor"]) expect(await rig.json(command)).toMatchObject({ outcome: "ok" });
  expect(await (await storeOf(rig)).setDate("cam/Optocamzero_1.jpg", 1e12, transfer)).toBe(false);
  expect(await keysIn("/versioned?versions=", "(?:Version|DeleteMarker)")).toEqual([
    expect.stringMatching(/^cam\/.optocam-manifest\//),
    expect.stringMatching(/^cam\/.optocam-store-/),
    "cam/Optocamzero_1.jpg",
    "cam/Optocamzero_2.jpg",
  ]);
});

it("learns the condition from a server that allows one write a second to a key", async () => {
  const rig = await Rig.withRedis();
  const writtenAt = new Map<string, number>();
  const { seen } = await through(rig, (asked, forward) => {
    if (asked.method !== "PUT") return forward(asked);
    if (Date.now() - (writtenAt.get(asked.path) ?? 0) < 1000) return error(429, "SlowDown");
    writtenAt.set(asked.path, Date.now());
    return forward(asked);
  });
  rig.photos(2);
  const { stdout, stderr } = await rig.optocam("sync", "--json", "--trace");
  expect(JSON.parse(stdout)).toMatchObject({ outcome: "ok", uploaded: 2 });
  expect(stderr).not.toContain("store_paused");
  expect(seen.filter(({ method, path }) => method === "PUT" && path.includes("optocam-tmp"))).toEqual([]);
});

it("shows the server's own message", async () => {
  const rig = new Rig();
  await through(rig, () => error(403, "AccessDenied", "<Message>Transaction cap exceeded</Message>"));
  await expect((await storeOf(rig)).probe(transfer)).rejects.toThrow("Transaction cap exceeded");
});

it("leaves a name alone that is taken while the parts are sent", async () => {
  const { rig } = await rigForParts(async (asked, forward) => {
    if (asked.path.includes("/a.jpg?partNumber=2"))
      await s3Request(server.port, "PUT", asked.path.split("?")[0], "theirs");
    return forward(asked);
  });
  const ours = sha256(readFileSync(rig.photo("a.jpg", jpeg(9e6))));
  expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 1 });
  const theirs = sha256(Buffer.from("theirs"));
  expect(await storedIn(rig)).toEqual({ "a.jpg": theirs, [`a-${ours.slice(0, 8)}.jpg`]: ours });
  expect(await unfinishedUploads()).toEqual([]);
});

it("believes no 200 for parts that were not joined, and has an altered part rejected", async () => {
  const faults = ["partNumber=2", "?uploadId="];
  const { rig } = await rigForParts((asked, forward) => {
    if (asked.method === "DELETE" || !faults[0] || !asked.path.includes(faults[0])) return forward(asked);
    faults.shift();
    if (asked.method === "POST") return error(200, "InternalError");
    asked.body[100] ^= 1;
    return forward(asked);
  });
  rig.photo("a.jpg", jpeg(9e6));
  expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 1 });
  expect(faults).toEqual([]);
  expect(await storedIn(rig)).toEqual(contents(rig.folder));
  expect(await unfinishedUploads()).toEqual([]);
});

it("goes on with the parts that a killed sync left", async () => {
  const { rig, proxy } = await rigForParts((asked, forward) =>
    asked.path.includes("partNumber=2") ? void sync.child.kill("SIGKILL") : forward(asked),
  );
  rig.photo("a.jpg", jpeg(9e6));
  const sync = rig.start(["optocam", "sync"]);
  await sync.finished;
  expect(await storedIn(rig)).toEqual({});
  expect(await unfinishedUploads()).toHaveLength(1);
  proxy.intercept = passOn;
  expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 1 });
  expect(proxy.seen.filter(({ path }) => path.includes("partNumber=1"))).toHaveLength(1);
  expect(await storedIn(rig)).toEqual(contents(rig.folder));
  expect(await unfinishedUploads()).toEqual([]);
});

it("verifies TLS against the CA in AWS_CA_BUNDLE", async () => {
  const rig = await Rig.withRedis();
  const { ca, cert, key } = serverGroup.certificates();
  const front = await startFaultProxy(server.port, passOn, {
    cert: readFileSync(cert),
    key: readFileSync(key),
  });
  onTestFinished(front.stop);
  Object.assign(rig.env, server.env(newFolder()), { AWS_ENDPOINT_URL: `https://${LOOPBACK}:${front.port}` });
  rig.photos(2, 700_000);
  expect(await rig.json("sync")).toMatchObject({ outcome: "unreachable" });
  expect(front.seen).toEqual([]);
  rig.write("ca.pem", readFileSync(ca));
  rig.env.AWS_CA_BUNDLE = "~/ca.pem";
  expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 2 });
  expect(await storedIn(rig)).toEqual(contents(rig.folder));
});

it.each([
  ["AWS_ENDPOINT_URL", "leaves the bucket's name out"],
  ["OPTOCAM_TO", "give --to s3://bucket/prefix"],
])("has doctor explain a bucket's own URL in %s", async (variable, hint) => {
  const rig = await Rig.withRedis();
  Object.assign(rig.env, server.env(newFolder()), { [variable]: `http://${LOOPBACK}:${server.port}/photos` });
  expect((await rig.json("doctor")).checks).toContainEqual(
    expect.objectContaining({ name: "store", status: "failed", hint: expect.stringContaining(hint) }),
  );
});

it.each([
  [{ AWS_SECRET_ACCESS_KEY: "not-the-secret" }, "AWS_SECRET_ACCESS_KEY"],
  [{ AWS_ACCESS_KEY_ID: "NOBODY" }, "AWS_ACCESS_KEY_ID"],
  [{ OPTOCAM_TO: "s3://absent/x" }, "Make the bucket"],
])("blames the store for %o", async (env, hint) => {
  const rig = await Rig.withRedis();
  Object.assign(rig.env, server.env(newFolder()), env);
  rig.photo("a.jpg");
  const sync = await rig.optocam("sync", "--json", "--trace", "--max-retries", "1");
  expect(sync.json).toMatchObject({ outcome: "unreachable", dead: 0, hint: expect.stringContaining(hint) });
  expect(sync.stdout + sync.stderr).not.toContain(rig.env.AWS_SECRET_ACCESS_KEY);
});

it("corrects for a clock that is a day slow", async () => {
  const rig = await Rig.withRedis();
  const { seen } = await through(rig, passOn);
  rig.photos(3);
  const slow = rig.write("slow.cjs", "const { now } = Date; Date.now = () => now() - 86_400_000;");
  const sync = await rig.run(["optocam", "sync", "--json"], { env: { NODE_OPTIONS: `--require ${slow}` } });
  expect(sync.json).toMatchObject({ outcome: "ok", uploaded: 3 });
  const days = seen.map(({ headers }) => headers["x-amz-date"]?.slice(0, 8));
  expect(days[0]).not.toBe(days.at(-1));
});

it("has the server reject a photo that is altered on its way", async () => {
  const rig = await Rig.withRedis();
  let altered = 0;
  await through(rig, (asked, forward) => {
    if (asked.method === "PUT" && asked.path.endsWith(".jpg") && altered++ === 0) asked.body[100] ^= 1;
    return forward(asked);
  });
  rig.photo("a.jpg");
  expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 1 });
  expect(altered).toBe(2);
  expect(await storedIn(rig)).toEqual(contents(rig.folder));
});

it.each(["\r\n", "\r"])(
  "takes keys from a profile with %j line ends, and is silent when idle",
  async (end) => {
    const rig = await Rig.withRedis();
    const { port, seen, stop } = await startFaultProxy(server.port);
    onTestFinished(stop);
    const { OPTOCAM_TO, AWS_ENDPOINT_URL } = server.env(newFolder(), port);
    Object.assign(rig.env, { OPTOCAM_TO, AWS_ENDPOINT_URL, AWS_PROFILE: "camera" });
    const { accessKeyId, secretAccessKey } = S3_KEYS;
    rig.write(
      ".aws/credentials",
      [
        "[camera]",
        `AWS_ACCESS_KEY_ID="${accessKeyId}"`,
        `aws_secret_access_key = ${secretAccessKey}`,
        "",
      ].join(end),
    );
    rig.photos(2);
    expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 2 });
    seen.length = 0;
    expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 0 });
    expect(seen).toEqual([]);
  },
);

it("lists page after page", async () => {
  const rig = new Rig();
  await through(rig, (asked, forward) =>
    ignoreCondition({ ...asked, path: asked.path.replace("list-type=2", "list-type=2&max-keys=2") }, forward),
  );
  const store = await storeOf(rig);
  for (const name of "abcde") await store.put(`cam/${name} +.jpg`, contentOf(Buffer.from(name)), transfer);
  expect(Object.keys(await storedIn(rig))).toEqual([..."abcde"].map((name) => `${name} +.jpg`));
});

it("names the region of a bucket that is elsewhere", async () => {
  const rig = new Rig();
  await through(rig, () => error(400, "AuthorizationHeaderMalformed", "<Region>eu-west-1</Region>"));
  const store = await storeOf(rig);
  await expect(store.probe(transfer)).rejects.toMatchObject({ hint: "Set AWS_REGION=eu-west-1." });
});
