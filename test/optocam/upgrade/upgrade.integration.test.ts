// Opens what commit f8fe365 left: its private Redis, its state files and each kind of store. It had stored four photos,
// pruned two and made one dead letter. Three were still queued, one of them with a consumer that is gone.
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, expect, it } from "vitest";
import { LOOPBACK, ServerGroup } from "../../support/daemon.ts";
import { s3Request, startNginx, startRadosgw } from "../../support/store-servers.ts";
import { keysOf, laptopOf, PRUNE } from "../manifest/support.ts";
import { contents, Rig, sha256 } from "../rig.ts";

const servers = new ServerGroup();
afterAll(() => servers.stop());

/** Contents by name, in Latin-1. A name that ends in a slash is an empty folder. */
type Files = Record<string, string>;

interface OldStore {
  /** As f8fe365 wrote it. */
  address: string;
  port?: number;
  fill(files: Files): unknown;
}

function writeFiles(folder: string, files: Files): void {
  for (const [name, content] of Object.entries(files)) {
    const path = join(folder, name);
    mkdirSync(name.endsWith("/") ? path : dirname(path), { recursive: true, mode: 0o700 });
    if (name.endsWith("/")) continue;
    writeFileSync(path, content, "latin1");
    utimesSync(path, 1_700_000_000, 1_700_000_000);
  }
}

const STORES: Record<string, (rig: Rig) => Promise<OldStore>> = {
  directory: async ({ store }) => ({ address: store, fill: (files) => writeFiles(store, files) }),
  async webdav(rig) {
    const { port, root, env } = await startNginx(servers);
    Object.assign(rig.env, env("share"));
    const fill = (files: Files) => {
      writeFiles(join(root, "share"), files);
      execFileSync("chmod", ["-R", "a+rwX", root]);
    };
    return { address: env("share").OPTOCAM_TO, port, fill };
  },
  async s3(rig) {
    const { port, env } = await startRadosgw(servers);
    Object.assign(rig.env, env("share"));
    const fill = async (files: Files) => {
      for (const [name, content] of Object.entries(files))
        await s3Request(port, "PUT", encodeURI(`/photos/share/${name}`), Buffer.from(content, "latin1"));
    };
    return { address: `s3://photos/share at http://${LOOPBACK}:${port}`, port, fill };
  },
};

function appendOnlyFile(commands: string[]): string {
  const encode = (words: string[]) => [
    `*${words.length}`,
    ...words.flatMap((word) => [`$${word.length}`, word]),
  ];
  return `${commands.flatMap((command) => encode(command.split(" | "))).join("\r\n")}\r\n`;
}

async function restore(kind: string, rig: Rig) {
  const store = await STORES[kind](rig);
  // Not today's function, so that a change to that shows here.
  const shortHash = (text: string) => sha256(Buffer.from(text)).slice(0, 16);
  const old = JSON.parse(
    readFileSync(join(import.meta.dirname, `f8fe365-${kind}.json`), "utf8")
      .replaceAll("<home>", rig.home)
      .replaceAll("<port>", String(store.port))
      .replaceAll("<hash of folder>", shortHash(rig.folder))
      .replaceAll("<hash of store>", shortHash(store.address)),
  );
  await store.fill(old.store);
  writeFiles(rig.home, old.files);
  writeFiles(rig.path(".local/state/optocam/redis/appendonlydir"), {
    "appendonly.aof.2.base.aof": appendOnlyFile(old.redis),
    "appendonly.aof.2.incr.aof": "",
    "appendonly.aof.manifest":
      "file appendonly.aof.2.base.aof seq 2 type b\nfile appendonly.aof.2.incr.aof seq 2 type i\n",
  });
  return old as { store: Files; listed: object[]; dead: object[] };
}

it.each(Object.keys(STORES))("goes on from what f8fe365 left: %s", { timeout: 120_000 }, async (kind) => {
  const rig = new Rig();
  const old = await restore(kind, rig);
  const containing = (items: object[]) =>
    expect.arrayContaining(items.map((item) => expect.objectContaining(item)));
  expect((await rig.json("ls")).images).toEqual(containing(old.listed));
  expect((await rig.json("dead", "list")).entries).toMatchObject(old.dead);
  expect(await rig.json("status")).toMatchObject({ backlog: 3, pending: 1, dead: 1 });
  expect((await rig.optocam("trace", "pruned.jpg")).stdout).toContain("stored");

  await rig.optocam("reclaim", "--min-idle", "0");
  expect(await rig.json("sync")).toMatchObject({ uploaded: 3, waiting: 0, dead: 0, dead_letters: 1 });
  const onCard = Object.keys(contents(rig.folder)).length;
  expect(await rig.json(...PRUNE)).toMatchObject({ outcome: "ok", deleted: onCard });

  const laptop = laptopOf(rig);
  const oldKeys = Object.keys(old.store).filter((key) => key.endsWith(".jpg"));
  const newKeys = ["cam/granted.jpg", "cam/held.jpg", "cam/waiting.jpg"];
  expect(keysOf(await laptop.json("ls"))).toEqual([...oldKeys, ...newKeys].sort());
  expect(await laptop.json("verify")).toMatchObject({ outcome: "ok", checked: 7, not_in_manifest: 0 });
  expect(readFileSync((await rig.json("get", "reused.jpg")).path, "latin1")).toContain("newer");
});
