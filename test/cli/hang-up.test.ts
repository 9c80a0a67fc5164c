import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { rig } from "../dspi/rig.ts";

it.each([
  ["and the hang-up reaches it", "kill -HUP $pid"],
  ["and only a failed write tells it so", ":"],
])("ends a command cleanly when its terminal has been closed, %s", async (_, onHangUp) => {
  const { sandbox } = await rig();
  // The shell outlives the terminal, to record the exit status.
  sandbox.write(
    "run.sh",
    `trap '${onHangUp}' HUP
    setsid dspi meters <&0 & pid=$!
    wait $pid; wait $pid; echo $? > status`,
  );
  const terminal = sandbox.start([
    "socat",
    "EXEC:sh run.sh,pty,setsid,ctty,stderr",
    "STDIN,ignoreeof!!STDOUT",
  ]);
  await expect.poll(terminal.stdout).toContain("dB");
  terminal.child.kill("SIGKILL");
  await expect.poll(() => readFileSync(sandbox.path("status"), "utf8")).toBe("0\n");
});
