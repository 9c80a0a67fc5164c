import { expect, it } from "vitest";
import { demoOptocam } from "../../scripts/demo-optocam.ts";
import { Rig } from "./rig.ts";

it("the demo finds and mends a stuck entry, stores every photo, and leaves nothing running", async () => {
  const rig = new Rig();
  let shown = "";
  await demoOptocam(async (command) => {
    const { code, stdout } = await rig.run(command);
    expect(code).toBe(0);
    shown += stdout;
    return stdout;
  }, rig.home);
  expect(shown).toMatch(/worker-02 .* stuck.*Put 1 entry back.*Stored 24 photos.*all intact/s);
  expect(await rig.json("redis", "status")).toMatchObject({ running: false });
});
