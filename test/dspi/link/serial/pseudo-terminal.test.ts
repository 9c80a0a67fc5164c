import { readlinkSync, symlinkSync } from "node:fs";
import { expect, it } from "vitest";
import { offerPseudoTerminal } from "../../../../src/dspi/link/serial/pseudo-terminal.ts";
import { Sandbox } from "../../../support/sandbox.ts";

const offer = (path: string) => offerPseudoTerminal(path, { data: () => {}, lost: () => {} });

it("replaces a link to nothing, but not a file or a link to one", async () => {
  const sandbox = new Sandbox();
  const [file, link, stale] = [sandbox.write("file", "keep"), sandbox.path("link"), sandbox.path("stale")];
  symlinkSync(file, link);
  symlinkSync(sandbox.path("gone"), stale);
  for (const path of [file, link, `${file}/below`])
    await expect(offer(path)).rejects.toMatchObject({ outcome: "invalid" });
  expect(readlinkSync(link)).toBe(file);
  await (await offer(stale)).close();
});

it("drops what its reader leaves unread beyond 1 MiB", async () => {
  const sandbox = new Sandbox();
  const wire = await offer(sandbox.path("pty"));
  sandbox.defer(() => wire.close());
  for (let count = 0; count < 128; count++) wire.write(Buffer.alloc(65_536, "a"));
  const reader = sandbox.start(["cat", sandbox.path("pty")]);
  await expect
    .poll(() => {
      wire.write(Buffer.from("z"));
      return reader.stdout().endsWith("z");
    })
    .toBe(true);
  expect(Math.floor(reader.stdout().length / 2 ** 20)).toBe(1);
});
