import { readdirSync } from "node:fs";
import { expect, it } from "vitest";
import { Rig } from "../rig.ts";

it("counts no sidecar as a photo to keep, and keeps each for as long as its photo", async () => {
  const rig = await Rig.withRedis();
  for (const [at, name] of ["a", "b", "c"].entries()) {
    rig.photo(`${name}.jpg`, undefined, 9000 - at * 100);
    rig.photo(`${name.toUpperCase()}.jpg.xmp`, "<x/>", 1000 + at * 100);
  }
  await rig.optocam("sync");
  rig.write("store/cam/b.jpg", "decayed");
  await rig.optocam("prune", "--keep", "1", "--same-disk", "--yes");
  expect(readdirSync(rig.folder).sort()).toEqual(["B.jpg.xmp", "C.jpg.xmp", "b.jpg", "c.jpg"]);
});
