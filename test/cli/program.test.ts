import { describe, expect, it } from "vitest";
import { commandTree } from "../../src/cli/program.ts";
import { VERSION } from "../../src/core/version.ts";
import { dspi } from "../../src/dspi/commands/index.ts";
import { optocam } from "../../src/optocam/commands/index.ts";
import { dspiSandbox } from "../dspi/rig.ts";
import { Sandbox } from "../support/sandbox.ts";

describe.each([dspi, optocam])("$name", (tool) => {
  it("has a summary and examples for every command, and help that fits 80 columns", async () => {
    for (const command of (await commandTree(tool)).withDescendants()) {
      const name = command.words().join(" ");
      expect([command.summary(), command.examples.length > 0], name).toEqual([
        expect.stringMatching(/./),
        true,
      ]);
      const beforeExamples = command.helpInformation().split("\nExamples:")[0].split("\n");
      expect(
        beforeExamples.filter((line) => line.length > 80),
        name,
      ).toEqual([]);
    }
  });

  it("prints its version and help, and suggests a command for a mistyped one", async () => {
    const sandbox = new Sandbox();
    expect((await sandbox.run([tool.name, "--version"])).stdout).toBe(`${VERSION}\n`);
    expect((await sandbox.run([tool.name, "help", "doctor"])).stdout).toContain("Examples:");
    expect((await sandbox.run([tool.name])).code).toBe(1);
    const mistyped = await sandbox.run([tool.name, "statsu", "--json"]);
    expect([mistyped.code, mistyped.json.message]).toEqual([
      1,
      expect.stringContaining("Did you mean status?"),
    ]);
  });
});

it("takes a setting from its flag, else the environment, else the env file", async () => {
  const { sandbox } = dspiSandbox();
  sandbox.write(".config/dspi/env", '\ufeff# the bench\r\n\r\nexport DSPI_PORT = "from file"\r\n');
  const portNamed = async (args: string[], env = {}) =>
    (await sandbox.run(["dspi", "status", "--json", ...args], { env })).json.message;
  expect(await portNamed([])).toContain("at from file.");
  expect(await portNamed([], { DSPI_PORT: "" })).toContain("at from file.");
  expect(await portNamed([], { DSPI_PORT: "from-env" })).toContain("from-env");
  expect(await portNamed(["--port=from-flag"], { DSPI_PORT: "from-env" })).toContain("from-flag");
});

it("ends quietly when its reader has gone, and says so when the disk is full", async () => {
  const sandbox = new Sandbox();
  const early = sandbox.start(["dspi", "completion", "fish"]);
  early.child.stdout!.destroy();
  expect(await early.finished).toMatchObject({ code: 0, stderr: "" });
  if (process.platform === "linux")
    expect((await sandbox.run(["sh", "-c", "dspi --help >/dev/full"])).stderr).toContain("ENOSPC");
});

it("runs from a damaged code cache, and with nowhere to keep one", async () => {
  const sandbox = new Sandbox();
  const version = async (cache: string) =>
    (await sandbox.run(["dspi", "--version"], { env: { XDG_CACHE_HOME: cache } })).stdout;
  await version(sandbox.path("cache"));
  expect(
    (
      await sandbox.run([
        "sh",
        "-ec",
        'for file in cache/*/*/*.chunk.cjs; do test -s "$file"; echo junk >"$file"; done',
      ])
    ).code,
  ).toBe(0);
  expect([await version(sandbox.path("cache")), await version("/dev/null/cache")]).toEqual([
    `${VERSION}\n`,
    `${VERSION}\n`,
  ]);
});

it.each([dspi, optocam])("accepts every example in the help of $name", async (tool) => {
  const lines = (await commandTree(tool))
    .withDescendants()
    .flatMap(({ examples }) => examples.map(([line]) => line));
  const calls = lines.flatMap(
    (line) => line.match(new RegExp(`(?<=(^|[|(&] ?)${tool.name} )[^|&<>)]+`, "g")) ?? [],
  );
  expect(calls.length).toBeGreaterThan(30);
  for (const call of calls) {
    const program = await commandTree(tool);
    let ran = 0;
    for (const command of program.withDescendants())
      if (command.subcommands().length === 0) command.action(() => void ran++);
    const words = call.match(/"[^"]*"|'[^']*'|\S+/g)!.map((word) => word.replace(/^["']|["']$/g, ""));
    await program
      .parseAsync(words, { from: "user" })
      .catch((error) => expect.fail(`${call}: ${error.message}`));
    expect(ran, call).toBe(1);
  }
});
