import { appendFileSync, readdirSync } from "node:fs";
import fc from "fast-check";
import { expect, it, onTestFinished, vi } from "vitest";
import { parseSourceAddress } from "../../../src/optocam/sources/address.ts";
import { FetchRecord } from "../../../src/optocam/sources/record.ts";
import { parseListing } from "../../../src/optocam/sources/ssh/listing.ts";
import { ReplySplitter } from "../../../src/optocam/sources/ssh/replies.ts";
import { readRequest } from "../../../src/optocam/sources/ssh/script.ts";
import { Sandbox } from "../../support/sandbox.ts";

it("splits replies alike wherever the stream is cut", () => {
  const mark = "0123456789abcdef";
  const body = fc
    .array(fc.constantFrom("\n", "\0", "é", "0123456789abcde!", "0"))
    .map((parts) => parts.join(""));
  const property = fc.property(fc.array(body), fc.integer({ min: 1, max: 40 }), (bodies, step) => {
    const stream = Buffer.from(bodies.map((text, n) => `${text}${mark}status ${n}\n`).join(""));
    const [chunks, seen]: [Buffer[], string[][]] = [[], []];
    const splitter = new ReplySplitter(
      mark,
      (chunk) => chunks.push(chunk),
      (status) => seen.push([String(Buffer.concat(chunks.splice(0))), status]),
    );
    for (let at = 0; at < stream.length; at += step) splitter.push(stream.subarray(at, at + step));
    expect(seen).toEqual(bodies.map((text, n) => [text, `status ${n}`]));
  });
  fc.assert(property, { seed: 1 });
});

it("sends any name as one word of harmless characters", () => {
  const property = fc.property(fc.string({ unit: "binary", minLength: 1 }), (name) =>
    /^send 1 ([\w./]|\\0[0-7]{3})+\n$/.test(readRequest(name, 0)),
  );
  fc.assert(property, { seed: 1 });
});

it("reads GNU's listing as well as BusyBox's, and reports what it cannot read", () => {
  const lines = [
    "-rw-r--r--. 1 0 0 5 1970-01-01 00:00:09.5 +0000 ./ a.jpg",
    "find: ./b: Input/output error",
    "ls: ./c.jpg: No such file or directory",
  ];
  expect(parseListing([...lines, "by date", lines[0].replace(":09", ":07")].join("\n"))).toEqual({
    files: [{ name: " a.jpg", size: 5, mtime: 7, ctime: 9 }],
    problems: [lines[1]],
  });
});

it("takes /data/photos by default, and shows no password from a bad address", () => {
  expect(parseSourceAddress("ssh://root@camera")).toMatchObject({ ssh: { path: "/data/photos", port: 22 } });
  const noSecret = expect.not.stringContaining("secret");
  for (const text of [
    "",
    "camera",
    "ssh://camera",
    "sftp://root:secret@camera",
    "http://a:secret@camera",
    "http://camera/photo",
  ])
    expect(() => parseSourceAddress(text)).toThrow(
      expect.objectContaining({ outcome: "invalid", message: noSecret, hint: noSecret }),
    );
});

it("loses only the line of its record that a power cut left short", async () => {
  const sandbox = new Sandbox();
  vi.stubEnv("XDG_STATE_HOME", sandbox.home);
  onTestFinished(() => void vi.unstubAllEnvs());
  const [a, b] = ["a.jpg", "b.jpg"].map((name) => ({ name, size: 1, mtime: 2, ctime: 3 }));
  await new FetchRecord("/photos").add(a, "aa");
  const [id] = readdirSync(sandbox.path("optocam/fetched"));
  appendFileSync(sandbox.path("optocam/fetched", id, "photos.jsonl"), '{"name":"c\0\0');
  await new FetchRecord("/photos").add(b, "bb");
  const record = new FetchRecord("/photos");
  expect([a, b, { ...b, ctime: 4 }].map((file) => record.has(file))).toEqual([true, true, false]);
});
