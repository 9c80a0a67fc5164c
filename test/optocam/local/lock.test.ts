import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, it, onTestFinished, vi } from "vitest";
import { withLock } from "../../../src/optocam/local/lock.ts";
import { Sandbox } from "../../support/sandbox.ts";

it("lets only one call in a process hold a lock at a time", async () => {
  vi.stubEnv("XDG_STATE_HOME", new Sandbox().path("state"));
  onTestFinished(() => void vi.unstubAllEnvs());
  const events: string[] = [];
  const hold = () =>
    withLock("testing", 5000, async () => {
      events.push("in");
      await nextTurn();
      await expect(withLock("testing", 0, () => {})).rejects.toMatchObject({ outcome: "busy" });
      events.push("out");
    });
  await Promise.all([hold(), hold(), hold()]);
  expect(events.join(" ")).toBe("in out in out in out");
});
