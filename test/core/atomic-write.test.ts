import { chmodSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { writeFileAtomic } from "../../src/core/atomic-write.ts";
import { ROOT, Sandbox } from "../support/sandbox.ts";

it("replaces the file behind a link, and keeps its permissions", () => {
  const sandbox = new Sandbox();
  const file = sandbox.write("file", "old");
  chmodSync(file, 0o660);
  symlinkSync(file, sandbox.path("link"));
  writeFileAtomic(sandbox.path("link"), "new");
  expect([readFileSync(file, "utf8"), statSync(file).mode & 0o777]).toEqual(["new", 0o660]);
  expect(lstatSync(sandbox.path("link")).isSymbolicLink()).toBe(true);
});

it("keeps the old file, and leaves nothing behind, when only part of the new one fits", async () => {
  const sandbox = new Sandbox();
  const file = sandbox.write("folder/file", "old");
  const script = `import { writeFileAtomic } from "${join(ROOT, "src/core/atomic-write.ts")}";
    writeFileAtomic(process.argv[1], Buffer.alloc(5e6));`;
  const limited = 'ulimit -f 2000; exec node --import tsx --input-type=module --eval "$0" "$1"';
  const { stderr } = await sandbox.run(["sh", "-c", limited, script, file], { cwd: ROOT });
  expect(stderr).toContain("EFBIG");
  expect([readFileSync(file, "utf8"), readdirSync(sandbox.path("folder"))]).toEqual(["old", ["file"]]);
});
