import aws4 from "aws4";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { contentOf } from "../../../src/optocam/stores/store.ts";
import { Yard } from "../../support/daemon.ts";
import { type Meddling, passOn, startMeddler } from "../../support/meddler.ts";
import { S3_KEYS, type StoreServer, s3Request, startRadosgw } from "../../support/store-servers.ts";
import { contents, Rig } from "../rig.ts";
import { newFolder, storeContract, storedIn, storeOf, transfer } from "./contract.ts";

const yard = new Yard();
let server: StoreServer;
beforeAll(async () => {
  server = await startRadosgw(yard);
});
afterAll(() => yard.stop());

const error = (status: number, code: string, more = "") => ({
  status,
  body: Buffer.from(`<Error><Code>${code}</Code>${more}</Error>`),
});

const ignoreCondition: Meddling = ({ headers: { "if-none-match": _, ...headers }, ...asked }, forward) => {
  const signed = aws4.sign({ service: "s3", method: asked.method, path: asked.path, headers }, S3_KEYS);
  return forward({ ...asked, headers: { ...headers, authorization: String(signed.headers?.Authorization) } });
};

const refuseCondition: Meddling = (asked, forward) =>
  asked.headers["if-none-match"] ? error(501, "NotImplemented") : forward(asked);

async function through(rig: Rig, meddle?: Meddling) {
  const meddler = await startMeddler(server.port, meddle);
  onTestFinished(meddler.stop);
  Object.assign(rig.env, server.env(newFolder(), meddle ? meddler.port : server.port));
  return meddler;
}

describe.each([
  ["honours", undefined],
  ["ignores", ignoreCondition],
  ["refuses", refuseCondition],
])("a server that %s conditional PUTs", (_, meddle) => {
  storeContract({
    prepare: (rig) => through(rig, meddle),
    tamper: ({ env }, key, body) =>
      s3Request(server.port, body ? "PUT" : "DELETE", encodeURI(`${env.OPTOCAM_TO.slice(4)}/${key}`), body),
  });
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

it("takes keys from a profile, and makes no request when idle", async () => {
  const rig = await Rig.withRedis();
  const { port, seen, stop } = await startMeddler(server.port);
  onTestFinished(stop);
  const { OPTOCAM_TO, AWS_ENDPOINT_URL } = server.env(newFolder(), port);
  Object.assign(rig.env, { OPTOCAM_TO, AWS_ENDPOINT_URL, AWS_PROFILE: "camera" });
  const { accessKeyId, secretAccessKey } = S3_KEYS;
  rig.write(
    ".aws/credentials",
    `[camera]\r\nAWS_ACCESS_KEY_ID="${accessKeyId}"\r\naws_secret_access_key = ${secretAccessKey}\r\n`,
  );
  rig.photos(2);
  expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 2 });
  seen.length = 0;
  expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 0 });
  expect(seen).toEqual([]);
});

it("lists page after page", async () => {
  const rig = new Rig();
  await through(rig, (asked, forward) =>
    ignoreCondition({ ...asked, path: asked.path.replace("list-type=2", "list-type=2&max-keys=2") }, forward),
  );
  const store = await storeOf(rig);
  for (const name of "abcde") await store.put(`cam/${name} +.jpg`, contentOf(Buffer.from(name)), transfer);
  expect(Object.keys(await storedIn(rig))).toEqual([..."abcde"].map((name) => `${name} +.jpg`));
});

it("names the region of a bucket that is elsewhere, and refuses a file above 5 GiB", async () => {
  const rig = new Rig();
  await through(rig, () => error(400, "AuthorizationHeaderMalformed", "<Region>eu-west-1</Region>"));
  const store = await storeOf(rig);
  await expect(store.probe(transfer)).rejects.toMatchObject({ hint: "Set AWS_REGION=eu-west-1." });
  const huge = { ...contentOf(Buffer.alloc(0)), size: 5 * 1024 ** 3 + 1 };
  await expect(store.put("cam/a.mp4", huge, transfer)).rejects.toMatchObject({ code: "too-large" });
});
