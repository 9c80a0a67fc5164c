// What people really type.
import { mkdirSync } from "node:fs";
import { expect, it } from "vitest";
import { PLAIN } from "../../../src/core/paint.ts";
import { fitTable } from "../../../src/optocam/commands/shared/listing.ts";
import { contents, Rig } from "../rig.ts";

it.each(["~", "$HOME", `\${HOME}`])(
  "takes %s for the home folder where no shell has expanded it",
  async (home) => {
    const rig = await Rig.withRedis();
    rig.photos(1);
    for (const name of ["mon NAS é", "second"]) mkdirSync(rig.path(name));
    rig.write(".config/optocam/env", `OPTOCAM_DIR=${home}/photos\nOPTOCAM_TO="${home}/mon NAS é"\n`);
    const options = { cwd: "/", env: { OPTOCAM_TO: undefined } };
    await rig.run(["optocam", "sync"], options);
    await rig.run(["optocam", "sync", `--to=${home}/second`, `--redis=${home}/r.sock`], options);
    for (const name of ["mon NAS é", "second"])
      expect(contents(rig.path(name, "cam"))).toEqual(contents(rig.folder));
  },
);

it.each([
  ["--to=pi@nas:/photos", /host:path/],
  ["--to=https:/user:secret@nas.invalid/photos", /mistyped address/],
  ["--stream=", /Give a name/],
  ["--group=", /Give a name/],
])("refuses %s", async (flag, message) => {
  const rig = await Rig.withRedis();
  const result = await rig.json("sync", flag);
  expect(result).toMatchObject({ outcome: "invalid", message: expect.stringMatching(message) });
  expect(JSON.stringify(result)).not.toContain("secret");
});

it("finds a photo by its file, as the shell completes it", async () => {
  const rig = await Rig.withRedis();
  const path = rig.photo("trip/a.jpg");
  await rig.optocam("sync");
  for (const file of [path, "photos/trip/a.jpg"])
    expect((await rig.json("trace", file)).image_id).toMatch(/^cam-\w+\/trip\/a\.jpg$/);
});

it("fits the pending list of a camera with an ordinary name in 80 columns", () => {
  const head = ["IMAGE", "CONSUMER", "IDLE", "RETRIES", "STATE", "WHY"];
  const row = [
    "optocam-zero-8aa910/Optocamzero_10.jpg",
    "worker-01 pid 18056",
    "3.8s",
    0,
    "waiting",
    "it stopped",
  ];
  const lines = fitTable(PLAIN, head, [row], 80).split("\n");
  expect(lines.filter((line) => line.length > 80)).toEqual([]);
  expect(lines.at(-1)).toBe("  state waiting; it stopped");
});

it.each([
  "--to=https:/user:secret@nas.invalid/photos",
  "--to=https//user:secret@nas.invalid/photos",
  "--to=user:secret@nas.invalid/photos",
  "--to=https://user:secret/photos",
  "--to=https://me@example.invalid:secret@nas.invalid/photos",
  "--to=s3://key:secret/bucket",
  "--redis=redis:/:secret@nas.invalid",
  "--redis=redis://secret@nas.invalid",
  "--redis=redis://user:secret",
])("schedule shows no secret from %s", async (flag) => {
  const { stdout, stderr } = await new Rig().optocam("schedule", flag);
  expect(stderr).toMatch(/address|Secrets stay off/);
  expect(stdout + stderr).not.toContain("secret");
});
