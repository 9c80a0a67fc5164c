import { expect, it } from "vitest";
import { openTerminal } from "../support/terminal.ts";
import { serveHttp } from "../support/test-servers.ts";
import { Rig } from "./rig.ts";

it("takes a gallery's page of up to 64 MB", async () => {
  const rig = new Rig();
  let length = 64e6;
  const origin = await serveHttp((_, response) => response.end("const VERS = {};\n".padEnd(length)));
  Object.assign(rig.env, { OPTOCAM_TO: "", OPTOCAM_FROM: origin });
  expect(await rig.json("sync")).toMatchObject({ outcome: "ok", fetched: 0 });
  length++;
  expect((await rig.json("sync")).message).toContain("is not the camera's gallery");
});

it("lists 2,000 stuck entries in top, and marks that there are more", async () => {
  const rig = await Rig.withRedis();
  await Promise.all(Array.from({ length: 2001 }, (_, n) => rig.xadd(`photo-${n}`, `/photos/${n}.jpg`)));
  await rig.abandon("crashed", 2001, 3_600_000);
  const { start, shows, press, endsRestored } = await openTerminal(rig);
  await start("optocam top");
  await shows("STUCK ENTRIES 2000+");
  await press("q");
  await endsRestored(0);
});
