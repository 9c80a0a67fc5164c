// What both libraries promise to the program that imports them.
import { mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { ServerGroup } from "./support/daemon.ts";
import { startRedis } from "./support/redis-servers.ts";
import { ROOT, Sandbox } from "./support/sandbox.ts";

/** Prints the state that a library could disturb, before and after `steps`. V8's tag changes with its flags. */
const watching = (steps: string) => `
  const state = () => ({
    flags: require("node:v8").cachedDataVersionTag(),
    listeners: process.eventNames().map((name) => [String(name), process.listenerCount(name)]),
    hooks: [process.emit, process.reallyExit].map(String),
    globals: Object.getOwnPropertyNames(globalThis),
    settings: [{ ...process.env }, process.cwd(), process.exitCode, require("node:os").getPriority()],
  });
  (async () => {
    const before = state();
    ${steps};
    console.log(JSON.stringify({ before, after: state() }));
  })();`;

function hostProgram(sandbox: Sandbox, source: string, env = {}) {
  mkdirSync(sandbox.path("node_modules"));
  symlinkSync(ROOT, sandbox.path("node_modules/dspi-optocam"));
  return sandbox.run(["node", sandbox.write("host.cjs", source)], { env });
}

describe.each(["dspi", "optocam"])("dspi-optocam/%s", (tool) => {
  it.each(["require", "await import"])("has no side effects on %s", async (load) => {
    const sandbox = new Sandbox();
    const env = { DEBUG: "*", XDG_CACHE_HOME: sandbox.path("cache") };
    const result = await hostProgram(sandbox, watching(`${load}("dspi-optocam/${tool}")`), env);
    expect(result).toMatchObject({ code: 0, stderr: "" });
    expect(result.json.after).toEqual(result.json.before);
    expect(readdirSync(sandbox.home).sort()).toEqual(["host.cjs", "node_modules"]);
  });
});

it("syncs without disturbing its host, whose own DEBUG output goes on without the Redis password", async () => {
  const sandbox = new Sandbox();
  const serverGroup = new ServerGroup();
  onTestFinished(() => serverGroup.stop());
  const { host } = await startRedis(serverGroup, [], { password: "dummy" });
  sandbox.write(".config/optocam/env", `OPTOCAM_REDIS=redis://:dummy@${host}`);
  sandbox.write("photos/a.jpg", Buffer.from("ffd8ffda0002010203ffd9", "hex"));
  sandbox.write("store/.keep", "");
  const steps = `
    const { uploaded } = await require("dspi-optocam/optocam").sync({ to: "store" });
    require(${JSON.stringify(join(ROOT, "node_modules/debug"))})("host")("uploaded %d", uploaded)`;
  const result = await hostProgram(sandbox, watching(steps), { DEBUG: "*" });
  expect(result.stderr).toMatch(/^\S+ host uploaded 1\n$/);
  expect(result.json.after).toEqual(result.json.before);
});
