import { rmSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { LOOPBACK } from "../../support/daemon.ts";
import { SSH_LOGIN } from "../../support/ssh-server.ts";
import { laptopAndCamera } from "./rig.ts";

describe("doctor and schedule", () => {
  it("check the camera, and carry its address without the password", async () => {
    const { rig, relay, shoot, inFolder } = await laptopAndCamera();
    shoot("a.jpg");
    rmSync(rig.folder, { recursive: true });
    const { outcome, checks } = await rig.json("doctor");
    expect(outcome).toBe("ok");
    expect(checks.map(({ name }: { name: string }) => name)).not.toContain("redis");
    expect(checks).toContainEqual(
      expect.objectContaining({ name: "camera", detail: expect.stringContaining("1 photo, 1 of them new") }),
    );
    expect(inFolder()).toEqual({});

    const { crontab, unsaved } = await rig.json("schedule", "--any-host-key", LOOPBACK);
    expect(crontab).toMatch(/ sync \S+photos --from ssh:\S+ --any-host-key 127.* --quiet/);
    expect(crontab).not.toContain(SSH_LOGIN.password);
    expect(unsaved).toEqual(["OPTOCAM_FROM_PASSWORD"]);
    for (const from of ["ssh://root:secret@camera.invalid", "root:secret@camera.invalid"])
      expect(JSON.stringify(await rig.json("schedule", "--from", from))).not.toContain("secret");

    relay.goDown("drop");
    expect(await rig.json("doctor")).toMatchObject({ outcome: "failed" });
  });
});
