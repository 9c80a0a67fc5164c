// Reading --to and what servers answer. Nothing here opens a connection.
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { retryAfterMs } from "../../../src/optocam/stores/http/faults.ts";
import { encodePath } from "../../../src/optocam/stores/http/messages.ts";
import { type XmlFields, xmlReader } from "../../../src/optocam/stores/http/xml.ts";
import { s3Settings } from "../../../src/optocam/stores/s3/settings.ts";
import { s3Server } from "../../support/store-servers.ts";
import { Rig } from "../rig.ts";

const SEEDED = { seed: 6, numRuns: 200 };
const anyText = fc.string({ unit: "grapheme", minLength: 1 });

describe("S3 settings", () => {
  const keys = { AWS_ACCESS_KEY_ID: "id", AWS_SECRET_ACCESS_KEY: "secret" };

  it.each([
    ["s3://photos", {}, "https://photos.s3.us-east-1.amazonaws.com/"],
    ["s3://my.photos/a", { AWS_REGION: "eu-west-1" }, "https://s3.eu-west-1.amazonaws.com/my.photos/"],
    ["s3://photos", { AWS_DEFAULT_REGION: "cn-north-1" }, "https://photos.s3.cn-north-1.amazonaws.com.cn/"],
    ["s3://photos", { AWS_REGION: "eu-west-1 " }, "https://photos.s3.eu-west-1.amazonaws.com/"],
    ["S3://photos", { AWS_ENDPOINT_URL: "http://nas:9000/s3/" }, "http://nas:9000/s3/photos/"],
    ["s3://photos", { AWS_ENDPOINT_URL: "http://a", AWS_ENDPOINT_URL_S3: "http://b" }, "http://b/photos/"],
  ])("finds %s with %o", (to, env, url) => {
    expect(s3Settings(to, { ...keys, ...env }, {}).url.href).toBe(url);
  });

  it.each([
    ["virtual", "https://oss.example", "https://photos.oss.example/"],
    ["virtual", "http://192.0.2.1:9000", "http://192.0.2.1:9000/photos/"],
    ["path", undefined, "https://s3.us-east-1.amazonaws.com/photos/"],
  ])("follows addressing_style %s for %s, and stays the same store", (style, AWS_ENDPOINT_URL, url) => {
    const env = { ...keys, AWS_ENDPOINT_URL };
    const settings = s3Settings("s3://photos", env, { "s3.addressing_style": style });
    expect([settings.url.href, settings.label]).toEqual([url, s3Settings("s3://photos", env, {}).label]);
  });

  it("names one store the same however its slashes are typed", () => {
    const settings = s3Settings("s3://photos//a/b/", keys, {});
    expect(settings).toMatchObject({ label: "s3://photos/a/b", prefix: "a/b/" });
  });

  it("never mixes keys from the variables and from a profile", () => {
    const profile = { aws_access_key_id: "p", aws_secret_access_key: "q", aws_session_token: "t" };
    expect(s3Settings("s3://b", keys, profile).credentials).toEqual({
      accessKeyId: "id",
      secretAccessKey: "secret",
    });
    expect(s3Settings("s3://b", {}, profile).credentials.sessionToken).toBe("t");
    expect(() => s3Settings("s3://b", { AWS_ACCESS_KEY_ID: "id" }, profile)).toThrow(/pair of S3 keys/);
  });

  it.each([
    ["s3://", keys],
    ["s3://id:secret@photos", keys],
    ["s3://photos/../other", keys],
    ["s3://photos", {}],
    ["s3://photos", { ...keys, AWS_REGION: "example.org/" }],
    ["s3://photos", { ...keys, AWS_ENDPOINT_URL: "nas:9000" }],
  ])("refuses %s with %o", (to, env) => {
    expect(() => s3Settings(to, env, {})).toThrow(expect.objectContaining({ outcome: "invalid" }));
  });
});

it.each([
  ["https://me:hunter2#x@127.0.0.1:1/photos", {}, /WebDAV address/],
  ["https://127.0.0.1:1/hunter2@127.0.0.1:1/photos", {}, /WebDAV address/],
  ["https://127.0.0.1:1/photos", { OPTOCAM_TO_PASSWORD: "hunter2" }, /no user/],
  ["https://127.0.0.1:1/photos", { OPTOCAM_TO_CA: "/dev/null" }, /OPTOCAM_TO_CA/],
])("refuses --to %s with %o, and shows no password", async (OPTOCAM_TO, env, message) => {
  const rig = await Rig.withRedis();
  const { json, stdout } = await rig.run(["optocam", "sync", "--json"], { env: { OPTOCAM_TO, ...env } });
  expect(json).toMatchObject({ outcome: "invalid", message: expect.stringMatching(message) });
  expect(stdout).not.toContain("hunter2");
});

it.each([
  [{ AWS_PROFILE: "camra" }, /no profile "camra"/],
  [{ AWS_CONFIG_FILE: "~/photos" }, /Cannot read .*photos/],
])("does not go on without the profile that %o names", async (chosen, message) => {
  const rig = await Rig.withRedis();
  const env = { ...s3Server(1).env("x"), ...chosen };
  const { json } = await rig.run(["optocam", "sync", "--json"], { env });
  expect(json).toMatchObject({ outcome: "invalid", message: expect.stringMatching(message) });
});

it.each([
  [" http://127.0.0.1:1/100%/a%20b ", "http://127.0.0.1:1/100%25/a%20b"],
  [" s3://photos/x ", "s3://photos/x at http://127.0.0.1:1"],
])("reads a pasted %j", async (OPTOCAM_TO, store) => {
  const rig = await Rig.withRedis();
  const { json } = await rig.run(["optocam", "sync", "--json"], {
    env: { ...s3Server(1).env(""), OPTOCAM_TO },
  });
  expect(json).toMatchObject({ outcome: "ok", store });
});

it("encodes any name so that only unreserved characters remain", () => {
  const check = (name: string) => {
    expect(encodePath(name)).toMatch(/^[\w.~%/-]+$/);
    expect(decodeURIComponent(encodePath(name))).toBe(name);
  };
  fc.assert(fc.property(anyText, check), SEEDED);
});

it("reads a listing the same wherever it is split", async () => {
  const xml = Buffer.from(
    '<d:m xmlns:d="DAV:"><d:r><d:h>写&amp;真</d:h><x:c/></d:r><r><h><![CDATA[<]]></h></r><n>1</n></d:m>',
  );
  for (let at = 0; at <= xml.length; at++) {
    const items: XmlFields[] = [];
    const reader = xmlReader("r", (item) => items.push(item));
    await reader.write(xml.subarray(0, at));
    await reader.write(xml.subarray(at));
    expect([...items, reader.end()]).toMatchObject([{ h: "写&真", c: "" }, { h: "<" }, { n: "1" }]);
  }
});

it("measures a Retry-After date by the server's clock", () => {
  const date = "Sat, 01 Jan 2000 00:00:00 GMT";
  expect(retryAfterMs({ headers: { date, "retry-after": "Sat, 01 Jan 2000 00:00:30 GMT" } })).toBe(30_000);
  expect(retryAfterMs({ headers: { date, "retry-after": "soon" } })).toBeUndefined();
});
