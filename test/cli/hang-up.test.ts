import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { rig } from "../dspi/rig.ts";

it("ends a command cleanly when its terminal has been closed", async () => {
  const { sandbox } = await rig();
  // The shell outlives the terminal, to pass the hang-up on and to record the exit status.
  sandbox.write(
    "run.sh",
    `trap 'kill -HUP $pid' HUP
    dspi meters <&0 & pid=$!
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
