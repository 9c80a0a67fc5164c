// optocam's commands for a fleet, previews, a gallery and photos that only the manifest has, and its library.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { LOOPBACK, listen } from "../test/support/daemon.ts";
import { realJpeg } from "../test/support/real-jpeg.ts";
import { Growth, type IsDone } from "./growth.ts";
import { check, type Suite } from "./harness.ts";
import { cameraWithRedis, jpeg, photoFolder } from "./photos.ts";

const optocam = (...words: string[]) => ["optocam", ...words, "--json"];

export const fleetSuite: Suite = {
  async "optocam fleet: cameras"(bench) {
    const growth = new Growth(bench);
    for (const count of [1000, 10_000]) {
      const { redis, env } = await cameraWithRedis(bench, photoFolder(bench, 3, 1000));
      await bench.run(optocam("sync"), env);
      // The other cameras get copies of the first one's keys.
      const prefix = "{optocam:queue}:";
      const keys = (await redis.keys(`${prefix}*`)).filter((key) => !/:(cameras|fleet|owner)$/.test(key));
      const copying = redis.pipeline();
      for (let n = 1; n < count; n++) {
        const id = n.toString(16).padStart(6, "0").padEnd(16, "0");
        const stream = `optocam:queue:${id}`;
        copying.hset(`${prefix}cameras`, id, JSON.stringify({ id, name: `c${n}`, stream, group: "pi-zero" }));
        copying.copy("optocam:queue", stream);
        for (const key of keys) copying.copy(key, key.replace(prefix, `{${stream}}:`));
      }
      await copying.exec();
      const { OPTOCAM_CAMERA: _, OPTOCAM_TO: __, ...laptop } = env;
      const time = (command: string[], isDone: IsDone) =>
        growth.shell(
          `\`${command
            .filter((word) => word !== "--json")
            .slice(1)
            .join(" ")}\``,
          command,
          isDone,
          laptop,
        );
      await time(optocam("status"), ({ cameras }) => cameras.length === count);
      await time(["optocam", "metrics"], (text) => text.includes(`c${count - 1}`));
      await time(optocam("ls"), (listed) => listed.count >= 3 * count);
      await time(optocam("camera", "acl", "c7"), ({ rules }) => rules.includes("0000070000000000"));
      await growth.screen("`top`, to its first screen", ["optocam", "top"], `CAMERAS 1/${count}`, laptop);
      await growth.shell("An idle `sync`", optocam("sync"), ({ queued }) => queued === 0, env);
    }
    growth.report("1,000; 10,000 cameras");
  },

  async "optocam fleet: manifest"(bench) {
    const growth = new Growth(bench);
    for (const count of [3000, 30_000]) {
      const folder = photoFolder(bench, count, 1000);
      const { redis, env } = await cameraWithRedis(bench, folder);
      const laptop = { OPTOCAM_TO: env.OPTOCAM_TO };
      const call = (method: string, args: unknown[], isDone: IsDone) =>
        growth.library(`\`${method}\``, "optocam", { method, turns: [args] }, isDone, env);
      await call("enqueue", [folder, { maxBacklog: count }], ({ queued }) => queued === count);
      await call("sync", [], ({ uploaded }) => uploaded === count);
      await bench.run(optocam("prune", "--same-disk", "--yes"), env);
      const isAll: IsDone = (listed) => listed.count === count;
      const got = bench.path("got.jpg");
      const isPhoto = (name: string) => () =>
        readFileSync(got).equals(readFileSync(join(env.OPTOCAM_TO, "cam", name)));
      await growth.shell("`ls`", optocam("ls"), isAll, env);
      await growth.shell("`ls` with only the store", optocam("ls"), isAll, laptop);
      const hasEach: IsDone = (text) => text.split("\n").length === count + 1;
      await growth.shell("`ls --sha256sum`", ["optocam", "ls", "--sha256sum"], hasEach, laptop);
      const name = "Optocamzero_7.jpg";
      await growth.shell("`get` with only the store", optocam("get", name, "-o", got), isPhoto(name), laptop);
      await growth.shell(
        "`get --latest`",
        optocam("get", "--latest", "-o", got),
        ({ key }) => isPhoto(key.slice(4))(),
        env,
      );
      await growth.shell(
        "`verify` with only the store",
        optocam("verify"),
        ({ checked }) => checked === count,
        laptop,
      );
      rmSync(join(env.OPTOCAM_TO, "cam", name));
      await growth.shell("`forget`", optocam("forget", name), ({ forgotten }) => forgotten === 1, env);
      await redis.flushall();
      await growth.shell(
        "`sync` after Redis is wiped",
        optocam("sync"),
        ({ already_stored }) => already_stored === 1,
        env,
      );
    }
    growth.report("3,000; 30,000 photos");
  },

  async "optocam fleet: previews"(bench) {
    const growth = new Growth(bench);
    const photo = realJpeg(1296, 972);
    for (const count of [20, 200]) {
      const folder = bench.path(`photos${count}`);
      mkdirSync(folder);
      for (let n = 1; n <= count; n++) writeFileSync(join(folder, `${n}.jpg`), photo);
      const { redis, env } = await cameraWithRedis(bench, folder);
      await growth.shell(
        "`sync --previews`",
        optocam("sync", "--previews"),
        ({ uploaded }) => uploaded === count,
        env,
      );
      check((await redis.keys("*:cache:*")).length === count, "every photo has a preview");
      const get = (...words: string[]) => optocam("get", "--preview", ...words, "-o", bench.path("got.jpg"));
      const isPreview: IsDone = ({ source }) => source === "preview";
      await growth.shell("`get --preview`", get("7.jpg"), isPreview, env);
      await growth.shell("`get --preview --latest`", get("--latest"), isPreview, env);
      await growth.shell("`view`", ["optocam", "view"], (text) => text.split("\n").length > 10, env);
    }
    growth.report("20; 200 photos");
  },

  async "optocam fleet: gallery"(bench) {
    const growth = new Growth(bench);
    const photo = jpeg(1000);
    for (const count of [1000, 10_000]) {
      const files = Array.from({ length: count }, (_, n) => [`${n}.jpg`, `${photo.length}-1700000000`]);
      const page = `const VERS = ${JSON.stringify(Object.fromEntries(files))};`;
      const server = createServer(({ url }, response) => response.end(url === "/" ? page : photo));
      const from = `--from=http://${LOOPBACK}:${await listen(server)}`;
      bench.defer(() => server.close());
      const sync = optocam("sync", bench.path(`fetched${count}`), from);
      await growth.shell("`sync --from` a gallery", sync, ({ fetched }) => fetched === count);
      await growth.shell("`sync --from` a gallery, with nothing new", sync, ({ fetched }) => fetched === 0);
    }
    growth.report("1,000; 10,000 photos");
  },
};
