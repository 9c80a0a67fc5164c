// What WebDAV and S3 stores promise beyond the contract of every store.
import { expect, it } from "vitest";
import { type ProxiedReply, passOn, type startFaultProxy } from "../../support/fault-proxy.ts";
import { laptopOf } from "../manifest/support.ts";
import { contents, Rig } from "../rig.ts";
import { storedIn } from "./contract.ts";

export interface HttpStoreUnderTest {
  /** Points the rig at an empty store behind a proxy. */
  prepare(rig: Rig): ReturnType<typeof startFaultProxy>;
  /** Removes the files and folders of the camera whose names match. */
  remove(rig: Rig, names: RegExp): unknown;
}

const body = Buffer.from("<html><body>Please log in</body></html>");
const PORTALS: [string, ProxiedReply][] = [
  ["a bare 200", { status: 200, body }],
  ["a static page", { status: 200, body, headers: { "content-type": "text/html", etag: '"5f-1a"' } }],
  ["a 403", { status: 403, body }],
];

export function httpContract({ prepare, remove }: HttpStoreUnderTest): void {
  async function syncedOnce() {
    const rig = await Rig.withRedis();
    const proxy = await prepare(rig);
    rig.env.OPTOCAM_MAX_RETRIES = "1";
    rig.photos(4);
    expect(await rig.json("sync")).toMatchObject({ uploaded: 4 });
    return { rig, proxy };
  }

  it.each(PORTALS)("is not fooled by a login page that is %s, whenever it appears", async (_, page) => {
    const { rig, proxy } = await syncedOnce();
    rig.photo("new.jpg");
    const outage = { outcome: "unreachable", uploaded: 0, failed: 0, dead: 0 };
    let isInTheWay = false;
    proxy.intercept = (asked, forward) => {
      isInTheWay ||= asked.body.length > 1500;
      return isInTheWay ? page : forward(asked);
    };
    expect(await rig.json("sync")).toMatchObject(outage);
    expect(await rig.json("sync")).toMatchObject(outage);
    if (page.status === 200) expect(await rig.json("verify")).toMatchObject({ outcome: "unreachable" });
    expect(await rig.json("prune", "--keep", "0", "--yes")).toMatchObject({ deleted: 0 });
    proxy.intercept = passOn;
    expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 1 });
    expect(await storedIn(rig)).toEqual(contents(rig.folder));
  });

  it("notices that it has been emptied, and takes everything again with --new-store", async () => {
    const { rig } = await syncedOnce();
    await remove(rig, /./);
    rig.photo("new.jpg");
    const noticed = { outcome: "unreachable", uploaded: 0, hint: expect.stringContaining("--new-store") };
    expect(await rig.json("sync")).toMatchObject(noticed);
    await rig.optocam("doctor");
    expect(await rig.json("sync")).toMatchObject(noticed);
    expect(await rig.json("sync", "--new-store")).toMatchObject({ outcome: "ok", uploaded: 5 });
    expect(await storedIn(rig)).toEqual(contents(rig.folder));
  });

  it("goes on with a store that has its photos and no marker, as an earlier release left it", async () => {
    const { rig } = await syncedOnce();
    await remove(rig, /^\.optocam-store|_1\.jpg/);
    rig.photo("new.jpg");
    expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 1, already_stored: 0 });
    // It has a marker again, so photos that are moved away by hand raise no alarm.
    await remove(rig, /\.jpg/);
    rig.photo("newer.jpg");
    expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 1 });
  });

  it("fails the photos of a folder that keeps getting a 502, and records the others", async () => {
    const { rig, proxy } = await syncedOnce();
    proxy.intercept = (asked, forward) =>
      `${asked.path} ${asked.headers.destination}`.includes("/blocked") ? { status: 502 } : forward(asked);
    for (const name of ["a.jpg", "blocked/a.jpg", "blocked/b.jpg", "blocked/c.jpg"]) rig.photo(name);
    expect(await rig.json("sync")).toMatchObject({ outcome: "failed", uploaded: 1, dead: 3 });
    expect(await laptopOf(rig).json("ls")).toMatchObject({ count: 5 });
  });

  it.each([500, 400])("fails each name that gets a %i, though no other photo passes", async (status) => {
    const { rig, proxy } = await syncedOnce();
    proxy.intercept = (asked, forward) =>
      `${asked.path} ${asked.headers.destination}`.includes("%3F") ? { status } : forward(asked);
    for (const name of ["a?.jpg", "b?.jpg", "c?.jpg", "d?/e.jpg"]) rig.photo(name);
    expect(await rig.json("sync")).toMatchObject({ outcome: "failed", dead: 4 });
    expect(await rig.json("sync")).toMatchObject({ outcome: "ok" });
  });
}
