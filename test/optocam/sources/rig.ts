import { utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { startCamera } from "../../support/dropbear-camera.ts";
import { type Link, startRelay } from "../../support/relay.ts";
import { newServerGroup } from "../../support/test-servers.ts";
import { contents, jpeg, Rig } from "../rig.ts";

/** A laptop with no store, and a camera that it reaches through a relay. */
export async function laptopAndCamera(link: Link = {}) {
  const rig = new Rig();
  const servers = newServerGroup();
  const camera = await startCamera(servers);
  const relay = await startRelay(camera.port, link);
  rig.defer(relay.stop);
  camera.trustFrom(rig.home, relay.port);
  Object.assign(rig.env, camera.env(relay.port), { OPTOCAM_TO: "" });
  function shoot(name: string, content: Buffer = jpeg(), date?: number): Buffer {
    writeFileSync(join(camera.photos, name), content);
    if (date !== undefined) utimesSync(join(camera.photos, name), date, date);
    return content;
  }
  return {
    rig,
    camera,
    relay,
    shoot,
    onCamera: () => contents(camera.photos),
    inFolder: () => contents(rig.folder),
  };
}
