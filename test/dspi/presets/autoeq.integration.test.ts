import { existsSync, readdirSync, readFileSync, utimesSync } from "node:fs";
import { createServer } from "node:http";
import fc from "fast-check";
import { expect, it } from "vitest";
import { parseIndex } from "../../../src/dspi/presets/autoeq/catalog.ts";
import { listen } from "../../support/daemon.ts";
import { rig } from "../rig.ts";
import { HEADPHONES } from "./files.ts";

const INDEX = `# Index
This is a list of all equalization profiles.

- [Acme HD 65](./one/over-ear/Acme%20HD%2065) by one
- [Acme HD 650 (2020)](./two/Rig%20A%20over-ear/Acme%20HD%20650%20(2020)) by two on Rig A
- [Acme HD 650](./one/over-ear/Acme%20HD%20650) by one
- [Acme HD 650](./two/Rig%20A%20over-ear/Acme%20HD%20650) by two on Rig A
- [Écho #1 \u001b[2J](./one/in-ear/%C3%89cho%20#1) by one
`;
const FIRST = "/results/one/over-ear/Acme HD 650/Acme HD 650 ParametricEQ.txt";

async function withServer() {
  const box = await rig({ paced: false, audio: false });
  const files = new Map([
    ["/results/INDEX.md", INDEX],
    [FIRST, HEADPHONES],
    ["/results/two/Rig A over-ear/Acme HD 650/Acme HD 650 ParametricEQ.txt", "Preamp: -2 dB"],
    ["/results/one/in-ear/Écho #1/Écho #1 ParametricEQ.txt", "Preamp: -3 dB"],
  ]);
  const asked: string[] = [];
  const state = { isDown: false };
  const server = createServer(({ url = "", socket }, response) => {
    asked.push(url);
    const text = files.get(decodeURIComponent(url));
    if (state.isDown) socket.destroy();
    else response.writeHead(text === undefined ? 404 : 200).end(text);
  });
  box.sandbox.defer(() => server.close());
  box.sandbox.env.DSPI_AUTOEQ_URL = `http://127.0.0.1:${await listen(server)}/results`;
  const age = () => {
    const folder = box.sandbox.path(".local/state/dspi/autoeq");
    for (const name of readdirSync(folder)) utimesSync(`${folder}/${name}`, 1e9, 1e9);
  };
  const autoeq = async (...args: string[]) => (await box.dspi("autoeq", ...args, "--json")).json;
  return { ...box, files, asked, state, age, autoeq };
}

it("lists the matches by source, with no device, and saves the one chosen", async () => {
  const { dspi, autoeq, sandbox, owners, asked } = await withServer();
  expect((await dspi("autoeq", "hd650")).stdout).toMatch(
    /1 +Acme HD 650 +one\n2 +Acme HD 650 +two +Rig A\n3 +Acme HD 650 \(2020\) +two +Rig A\nAdd .*\nFrom AutoEq/,
  );
  const { file } = await autoeq("hd", "650", "--source", "TWO", "--save", "desk");
  expect(file).toBe(sandbox.path(".config/dspi/presets/desk.txt"));
  expect(readFileSync(file, "utf8")).toMatch(
    /^# Acme HD 650, measured by two on Rig A\n# From AutoEq.*\nPreamp: -2/,
  );
  expect(await autoeq("hd 650", "--save", "desk")).toMatchObject({ outcome: "invalid" });
  expect(readFileSync(file, "utf8")).toContain("Preamp: -2");
  expect((await dspi("autoeq", "echo", "--pick", "1")).stdout).toMatch(/\\u001b\[2J.*\n.*\nPreamp: -3 dB\n$/);
  expect(await autoeq("acme", "--apply")).toMatchObject({ outcome: "invalid", reason: "ambiguous" });
  expect(await autoeq("hd 6", "--apply")).toMatchObject({ outcome: "invalid", reason: "not_found" });
  expect(asked.filter((url) => url.endsWith("INDEX.md"))).toHaveLength(1);
  expect(owners()).toEqual([]);
});

it("applies the recommended profile, and again offline from an old copy", async () => {
  const { dspi, autoeq, state, age } = await withServer();
  const preamp = async () => (await dspi("get", "input.2.preamp", "--json")).json.value;
  expect(await autoeq("hd 650", "--apply")).toMatchObject({
    chosen: { source: "one" },
    applied: { preset: "Acme HD 650" },
  });
  expect(await preamp()).toBe(-5.5);
  await dspi("undo");
  state.isDown = true;
  age();
  expect((await dspi("autoeq", "hd 650", "--apply")).stdout).toMatch(
    /Applied Acme HD 650.*the copy of 2001-09-09/s,
  );
  expect(await preamp()).toBe(-5.5);
  expect(await autoeq("hd 650", "--pick", "2", "--apply")).toMatchObject({ outcome: "unreachable" });
  expect(await autoeq("hd 650", "--refresh")).toMatchObject({ outcome: "unreachable" });
});

it("applies a profile to a channel by the name that it was given", async () => {
  const { dspi, autoeq } = await withServer();
  await dspi("set", "output.1.name", "Phones", "output.3.name", "Sub");
  const channels = async (name: string) =>
    (await autoeq("hd 650", "--apply", "--channel", name)).applied?.channels;
  expect([await channels("phones"), await channels("sub")]).toEqual([["output.1"], ["output.3"]]);
});

it("takes nothing from the server that is not an index or a profile", async () => {
  const { autoeq, files, age, sandbox } = await withServer();
  const own = sandbox.write("own.txt", "Preamp: -1 dB");
  for (const text of ["<html>Log in</html>", `Include: ${own}`, "[PDM]\nXover 1: OFF"]) {
    files.set(FIRST, text);
    expect(await autoeq("hd 650", "--save", "./out.txt")).toMatchObject({ outcome: "unreachable" });
  }
  expect(existsSync(sandbox.path("out.txt"))).toBe(false);
  age();
  for (const [text, reason] of [
    ["<html>Log in</html>", "not AutoEq's index"],
    [INDEX.padEnd(10_000_001), "over 10 MB"],
  ]) {
    files.set("/results/INDEX.md", text);
    expect(await autoeq("hd 650")).toMatchObject({ outcome: "ok", notes: [expect.stringContaining(reason)] });
  }
});

it("keeps every link of any index below the base address", () => {
  const base = "http://127.0.0.1/results/";
  const part = fc.oneof(
    fc.constantFrom("..", "%2e%2E", ".", "", "a%2F..", "\\", "a?b", "%", "%ED%A0%80"),
    fc.string(),
  );
  let links = 0;
  fc.assert(
    fc.property(fc.array(part, { minLength: 1, maxLength: 4 }), (parts) => {
      for (const { path } of parseIndex(`- [A](./${parts.join("/")}) by B`)) {
        links++;
        expect(new URL(path, base).href).toBe(base + path);
      }
    }),
    { seed: 19, numRuns: 1000 },
  );
  expect(links).toBeGreaterThan(50);
});
