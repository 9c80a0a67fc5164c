import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { dspiSandbox, rig } from "../dspi/rig.ts";
import { ROOT } from "../support/sandbox.ts";
import { INSTALL_TIMEOUT_MS, install, outside, SOURCES } from "./install.ts";

const LARGEST_INSTALL_BYTES = 15e6;
const JPEG = Buffer.from("ffd8ffda0002010203ffd9", "hex");

it.each(SOURCES)(
  "runs both main jobs when installed from %s",
  { timeout: INSTALL_TIMEOUT_MS },
  async (source) => {
    const { sandbox, memory } = await rig();
    const prefix = sandbox.path("my prefix é");
    await install(sandbox, source, ["--global", "--prefix", prefix]);
    const kilobytes = Number.parseInt(await outside(sandbox, ["du", "-sk", prefix]), 10);
    expect(kilobytes * 1024).toBeLessThanOrEqual(LARGEST_INSTALL_BYTES);
    const installed = (command: string, ...args: string[]) =>
      sandbox.run([join(prefix, "bin", command), ...args]);
    sandbox.defer(() => installed("optocam", "redis", "stop"));

    expect((await installed("dspi", "apply", "vocal")).stdout).toContain("Applied vocal");
    expect([(await installed("dspi-field", "apply", "bass")).code, memory.active]).toEqual([0, 2]);
    expect((await installed("dspi", "ports", "--udev-rule")).stdout).toContain("feaa");
    sandbox.write("photos/a.jpg", JPEG);
    sandbox.write("store/.keep", "");
    expect(
      (await installed("optocam", "sync", "--to", "store", "--camera", "one", "--json")).json,
    ).toMatchObject({ outcome: "ok", uploaded: 1 });
    expect(readFileSync(sandbox.path("store/one/a.jpg"))).toEqual(JPEG);
    expect(existsSync(join(prefix, "share/man/man1/dspi-apply.1"))).toBe(true);
  },
);

/** TypeScript turns its imports into `require` in a .cts file, and leaves them in a .mts file. */
const PROGRAM = `
  import { connect, Failure } from "dspi-optocam/dspi";
  import { enqueue, sync } from "dspi-optocam/optocam";

  async function main(preset: string, photo: string) {
    const dspi = await connect();
    const outcome: "ok" = (await dspi.apply(preset)).outcome;
    const unknown = await dspi.apply("no such preset").catch((error) => error instanceof Failure && error.reason);
    await dspi.close();
    const queued: number = (await enqueue([photo])).queued;
    const uploaded: number = (await sync({ folder: "photos", to: "store", camera: "one" })).uploaded;
    console.log(JSON.stringify({ outcome, unknown, queued, uploaded }));
  }

  export function mistakes() {
    // @ts-expect-error: a baud rate is a number.
    void connect({ baud: "fast" });
    // @ts-expect-error: there is no such option.
    void sync({ too: "store" });
  }

  void main(process.argv[2], process.argv[3]);`;

it.each(SOURCES)(
  "gives a strict program both libraries, by import and by require, when installed from %s",
  { timeout: INSTALL_TIMEOUT_MS },
  async (source) => {
    const { sandbox, memory } = await rig();
    const app = dirname(sandbox.write("my app/package.json", "{}"));
    await install(sandbox, source, [`@types/node@${manifest.devDependencies["@types/node"]}`], app);
    sandbox.defer(() => sandbox.run([join(app, "node_modules/.bin/optocam"), "redis", "stop"]));
    const sources = ["main.mts", "main.cts"].map((name) => sandbox.write(`my app/${name}`, PROGRAM));
    const options = "--strict --skipLibCheck false --module node16 --target es2022 --lib es2022 --types node";
    const tsc = [join(ROOT, "node_modules/.bin/tsc"), ...options.split(" "), ...sources];
    expect(await sandbox.run(tsc, { cwd: app })).toMatchObject({ code: 0, stdout: "" });

    sandbox.write("store/.keep", "");
    for (const [program, preset, slot] of [
      ["main.mjs", "vocal", 1],
      ["main.cjs", "bass", 2],
    ] as const) {
      const photo = sandbox.write(`photos/${preset}.jpg`, JPEG);
      const result = await sandbox.run(["node", join(app, program), preset, photo]);
      expect(result.json).toEqual({ outcome: "ok", unknown: "not_found", queued: 1, uploaded: 1 });
      expect(memory.active).toBe(slot);
      expect(readFileSync(sandbox.path(`store/one/${preset}.jpg`))).toEqual(JPEG);
    }
  },
);

it("has man pages that mandoc accepts", async () => {
  const pages = readdirSync(join(ROOT, "man")).map((name) => join(ROOT, "man", name));
  expect(await dspiSandbox().sandbox.run(["mandoc", "-T", "lint", ...pages])).toMatchObject({
    code: 0,
    stdout: "",
    stderr: "",
  });
});
