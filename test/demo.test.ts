import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { ROOT, Sandbox } from "./support/sandbox.ts";

it("shows both main jobs, ignores the user's settings, and leaves nothing behind", async () => {
  const sandbox = new Sandbox();
  const env = { TMPDIR: sandbox.home, DSPI_BAUD: "nonsense", OPTOCAM_REDIS: sandbox.path("no.sock") };
  const { code, stdout, stderr } = await sandbox.run(
    [join(ROOT, "node_modules/.bin/tsx"), join(ROOT, "scripts/demo.ts")],
    { env },
  );
  expect(code, stderr).toBe(0);
  expect(stderr).toMatch(/event=received[\s\S]*bytes=a5[\s\S]*event=done outcome=ok/);
  expect(stdout).toMatch(
    /Applied vocal[\s\S]*optocam pending[\s\S]*worker-02[\s\S]*optocam reclaim[\s\S]*24 photos/,
  );
  expect(readdirSync(sandbox.home).filter((name) => name.startsWith("demo-"))).toEqual([]);
  await expect
    .poll(async () => (await sandbox.run(["ps", "axww", "-o", "args"])).stdout)
    .not.toContain(sandbox.path("demo-"));
});
