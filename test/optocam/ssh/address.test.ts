import { writeFileSync } from "node:fs";
import { expect, it } from "vitest";
import { parseSshAddress, urlForScpPath } from "../../../src/optocam/ssh/address.ts";
import { KnownHostKeys } from "../../../src/optocam/ssh/known-hosts.ts";
import { Sandbox } from "../../support/sandbox.ts";

it.each([
  ["sftp://pi@NAS:22//a/b/", { host: "nas", port: 22, path: "/a/b", label: "sftp://pi@nas/a/b" }],
  [
    "sftp://pi:p%40ss@[::1]:2222/my photos",
    { host: "::1", password: "p@ss", label: "sftp://pi@[::1]:2222/my photos" },
  ],
  ["sftp://me%40work@nas/100%", { user: "me@work", path: "/100%", label: "sftp://me%40work@nas/100%25" }],
  ["ssh://root@camera", { path: "" }],
])("reads %s", (text, address) => expect(parseSshAddress(text)).toMatchObject(address));

it.each([
  "sftp://nas/a",
  "sftp://pi@-oProxy/a",
  "sftp://pi@nas:photos",
  "sftp://pi@nas/a#b",
  "sftp://pi@nas/%0a",
])("refuses %s", (text) => expect(parseSshAddress(text)).toBeUndefined());

it.each([
  ["pi@nas:/volume1/photos", "sftp://pi@nas/volume1/photos"],
  ["pi@nas:photos", "sftp://pi@nas/~/photos"],
  ["nas:~/photos", "sftp://USER@nas/~/photos"],
  ["pi:secret@nas:/photos", undefined],
  ["https:/nas/photos", undefined],
])("turns %s into %s", (text, url) => expect(urlForScpPath(text, "sftp")).toBe(url));

it.each([
  ["other,NAS.lan ssh-ed25519 AAAA comment\r\n", 22, undefined],
  ["*.lan ssh-ed25519 AAAA", 22, undefined],
  ["nas.lan ssh-ed25519 AAAA", 2222, undefined],
  ["nas.lan ssh-rsa BBBB\nnas.lan ssh-ed25519 AAAA", 22, undefined],
  ["*.lan,!nas.lan ssh-ed25519 AAAA", 22, "unknown"],
  ["[nas.lan]:2222 ssh-ed25519 AAAA", 22, "unknown"],
  ["nasxlan ssh-ed25519 AAAA\n#nas.lan ssh-ed25519 AAAA\n@cert-authority * ssh-ed25519 AAAA", 22, "unknown"],
  ["nas.lan ssh-ed25519 AAAA\n[nas.lan]:2222 ssh-ed25519 BBBB", 2222, "changed"],
  ["nas.lan ssh-ed25519 AAAA\n@revoked * ssh-ed25519 AAAA", 22, "revoked"],
])("with known_hosts %j and port %i, objects: %s", (text, port, word) => {
  const file = new Sandbox().path("known_hosts");
  writeFileSync(file, text);
  const objection = new KnownHostKeys({ host: "nas.lan", port }, [file]).objection(
    Buffer.from("AAAA", "base64"),
  );
  expect(objection?.message.match(/unknown|changed|revoked/)?.[0]).toBe(word);
});
