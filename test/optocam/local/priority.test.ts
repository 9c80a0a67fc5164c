import { spawn } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { getPriority } from "node:os";
import { expect, it } from "vitest";
import { Rig } from "../rig.ts";

it.each([true, false])(
  "lowers its priority, and its session's only if that is its own (%s)",
  async (detached) => {
    const rig = await Rig.withRedis();
    const sessionOf = (pid: unknown) =>
      existsSync("/proc/self/autogroup") ? readFileSync(`/proc/${pid}/autogroup`, "utf8") : undefined;
    const ours = sessionOf("self");
    rig.photos(1);
    const { OPTOCAM_NICE: _, ...env } = rig.env;
    const worker = spawn("optocam", ["work"], { env, detached, stdio: "ignore" });
    rig.defer(() => worker.kill("SIGKILL"));
    await expect.poll(() => getPriority(worker.pid)).toBe(15);
    if (detached && ours) await expect.poll(() => sessionOf(worker.pid)).toContain("nice 15");
    expect(sessionOf("self")).toBe(ours);
  },
);

it.runIf(existsSync("/proc/self/autogroup")).each([
  ["alone", "", 15],
  ["beside another program", "sleep 30 &", 0],
])("under cron's shell, %s, lowers the session's priority to match", async (_, first, nice) => {
  const rig = await Rig.withRedis();
  const { OPTOCAM_NICE: _nice, ...env } = rig.env;
  rig.photos(1);
  const line = `${first} optocam work & echo $! > "$HOME/pid"; read done`;
  const shell = spawn("sh", ["-c", line], { env, detached: true });
  rig.defer(() => process.kill(-shell.pid!, "SIGKILL"));
  const session = () => readFileSync(`/proc/${shell.pid}/autogroup`, "utf8");
  await expect.poll(() => rig.storedNames()).toHaveLength(1);
  expect(session()).toContain(`nice ${nice}`);
  process.kill(Number(readFileSync(rig.path("pid"), "utf8")));
  await expect.poll(session).toContain("nice 0");
});
