// The gallery here answers as the camera's Flask program does: a page with a table of files, and /photo/NAME with ranges.
import { existsSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { serveHttp } from "../../support/test-servers.ts";
import { contents, gif, jpeg, Rig, sha256 } from "../rig.ts";

const LONG_AGO = 1_700_000_000;

async function laptopAndGallery() {
  const rig = new Rig();
  const files = new Map<string, { bytes: Buffer; date: number }>();
  const gallery = { requests: [] as string[], cutAfter: 0, takesRanges: true, page: "", onPage: () => {} };
  const origin = await serveHttp(({ method, url = "", headers }, response) => {
    gallery.requests.push(`${method} ${url} ${headers.range ?? ""}`.trim());
    if (url === "/") {
      const table = Object.fromEntries(
        [...files].map(([name, { bytes, date }]) => [name, `${bytes.length}-${date}`]),
      );
      response.end(gallery.page || `<script>\nconst VERS = ${JSON.stringify(table)};   // note\n</script>`);
      return gallery.onPage();
    }
    const file = files.get(decodeURIComponent(url.slice("/photo/".length)));
    if (!file) return void response.writeHead(404).end();
    const { length } = file.bytes;
    const from = Number((gallery.takesRanges && /\d+/.exec(headers.range ?? "")?.[0]) || 0);
    response.writeHead(from ? 206 : 200, {
      "content-length": length - from,
      "last-modified": new Date(file.date * 1000).toUTCString(),
      ...(from && { "content-range": `bytes ${from}-${length - 1}/${length}` }),
    });
    if (!gallery.cutAfter) return void response.end(file.bytes.subarray(from));
    response.write(file.bytes.subarray(from, from + gallery.cutAfter), () => response.socket?.end());
    gallery.cutAfter = 0;
  });
  Object.assign(rig.env, { OPTOCAM_TO: "", OPTOCAM_FROM: origin });
  const shoot = (name: string, bytes: Buffer = jpeg(), date = LONG_AGO) => {
    files.set(name, { bytes, date });
    return sha256(bytes);
  };
  return { rig, gallery, shoot };
}

it("fetches with dates, keeps both photos of a name, waits for a GIF, and remembers what was pruned", async () => {
  const { rig, gallery, shoot } = await laptopAndGallery();
  const [whole, now] = [gif(), Math.floor(Date.now() / 1000)];
  const first = shoot("a #?.jpg");
  shoot("pruned.jpg");
  shoot("b.gif", whole.subarray(0, 1000), now);
  expect(await rig.json("sync")).toMatchObject({ outcome: "ok", fetched: 2, waiting: 1 });
  expect(statSync(join(rig.folder, "a #?.jpg")).mtimeMs).toBe(LONG_AGO * 1000);
  rmSync(join(rig.folder, "pruned.jpg"));
  const second = shoot("a #?.jpg", jpeg(), LONG_AGO + 1);
  shoot("b.gif", whole, now);
  expect(await rig.json("sync")).toMatchObject({ fetched: 2, waiting: 0 });
  expect(contents(rig.folder)).toEqual({
    "a #?.jpg": first,
    [`a #?-${second.slice(0, 8)}.jpg`]: second,
    "b.gif": sha256(whole),
  });
  expect(gallery.requests.filter((line) => !/^GET \/(photo\/\S+)?$/.test(line))).toEqual([]);
});

it.each([true, false])("resumes after a cut (the server takes ranges: %s)", async (takesRanges) => {
  const { rig, gallery, shoot } = await laptopAndGallery();
  const hash = shoot("a.jpg", jpeg(50_000));
  Object.assign(gallery, { cutAfter: 20_000, takesRanges });
  expect(await rig.json("sync")).toMatchObject({ outcome: "ok", fetched: 1 });
  expect(gallery.requests.at(-1)).toBe("GET /photo/a.jpg bytes=20000-");
  expect(contents(rig.folder)).toEqual({ "a.jpg": hash });
});

it("takes no file that was replaced after the listing", async () => {
  const { rig, gallery, shoot } = await laptopAndGallery();
  shoot("a.jpg");
  gallery.onPage = () => void shoot("a.jpg", jpeg(), LONG_AGO + 5);
  expect(await rig.json("sync")).toMatchObject({ fetched: 0, waiting: 1 });
});

it("puts nothing outside the folder, whatever the names", async () => {
  const { rig, shoot } = await laptopAndGallery();
  for (const name of [
    "../out.jpg",
    "a/../../out.jpg",
    rig.path("out.jpg"),
    ".optocam-parts/a.jpg",
    "a\0.jpg",
  ])
    shoot(name);
  shoot(`${"x".repeat(300)}.jpg`);
  expect(await rig.json("sync")).toMatchObject({ fetched: 0, skipped: 0, failed: 1 });
  expect(existsSync(rig.path("out.jpg"))).toBe(false);
  expect(readdirSync(rig.folder).filter((name) => !name.startsWith("."))).toEqual([]);
});

it("tells another web page from an empty camera", async () => {
  const { rig, gallery } = await laptopAndGallery();
  expect(await rig.json("sync")).toMatchObject({ outcome: "ok", fetched: 0 });
  gallery.page = "<h1>Router</h1>";
  expect((await rig.optocam("sync", "--quiet")).stderr).toContain("is not the camera's gallery");
});
