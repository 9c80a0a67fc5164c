import { expect, it } from "vitest";
import { DIALECTS, rig } from "../rig.ts";
import { usbRig } from "./usb/usb-rig.ts";

it.each(DIALECTS.flatMap((dialect) => [rig, usbRig].map((make) => ({ dialect, make, link: make.name }))))(
  "outwaits an abandoned bulk lock, and is busy while one is kept ($dialect, $link)",
  async ({ dialect, make }) => {
    const { dspi, control } = await make({ dialect, paced: false });
    await control("fault locked,on=ALL_PARAMS,ms=1000");
    expect((await dspi("export", "first.dspipreset", "--json")).json.outcome).toBe("ok");
    await control("fault locked,ms=60000");
    expect((await dspi("export", "second.dspipreset")).code).toBe(6);
  },
);
