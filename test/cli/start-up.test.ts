import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { rig } from "../dspi/rig.ts";
import { Sandbox } from "../support/sandbox.ts";

const SECTOR = 512;

describe.each(["dspi", "optocam"])("%s", (tool) => {
  it("notices a damaged sector anywhere in its code cache, and rebuilds the cache", async () => {
    const sandbox = new Sandbox();
    const folder = sandbox.path("cache");
    const help = () => sandbox.run([tool, "--help"], { env: { XDG_CACHE_HOME: folder } });
    const { stdout } = await help();
    const [largest] = readdirSync(folder, { recursive: true, encoding: "utf8" })
      .map((name) => join(folder, name))
      .sort((a, b) => statSync(b).size - statSync(a).size);
    for (const fraction of [0.05, 0.3, 0.6, 0.9]) {
      const damaged = readFileSync(largest);
      const at = Math.floor(damaged.length * fraction);
      writeFileSync(largest, damaged.fill(0xff, at, at + SECTOR));
      expect(await help()).toMatchObject({ code: 0, stdout });
      expect(readFileSync(largest).includes(Buffer.alloc(SECTOR, 0xff))).toBe(false);
    }
  });

  it("names the Node that it needs, on one that lacks what it uses", async () => {
    const sandbox = new Sandbox();
    const env = { NODE_OPTIONS: `--require ${sandbox.write("old.cjs", "delete process.getBuiltinModule")}` };
    expect(await sandbox.run([tool, "status"], { env })).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/needs Node 20\.19.*22\.3/),
    });
    expect((await sandbox.run([tool, "status", "--json"], { env })).json.outcome).toBe("invalid");
  });
});

it("draws a spinner on a terminal of size 0 x 0, and ends", async () => {
  const { sandbox } = await rig();
  // socat's terminals have no size. `head` ends the flood that a wrong count of rows would bring.
  const line = "socat -u EXEC:'dspi burst --count 100',pty,stderr,setsid,ctty - | head -c 50000";
  const { stdout } = await sandbox.run(["sh", "-c", line], { env: { TERM: "vt100" } });
  expect(stdout).toMatch(/[⠋-⠿][\s\S]*Requests/);
  expect(stdout.length).toBeLessThan(20_000);
});
