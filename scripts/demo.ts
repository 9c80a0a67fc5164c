// `npm run demo`: both main jobs, with no hardware, in a temporary home that is removed afterwards.
import { spawnSync } from "node:child_process";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import chalk from "chalk";
import { demoOptocam } from "./demo-optocam.ts";

const home = realpathSync(mkdtempSync(join(tmpdir(), "demo-")));
// None of the user's own settings may lead the demo to a real device, Redis or store.
const { PATH, TERM, NO_COLOR, LANG } = process.env;
const env = { PATH, TERM, NO_COLOR, LANG, HOME: home, DSPI_LOCK_DIR: home, OPTOCAM_CAMERA: "demo" };

async function run([tool = "", ...args]: string[]): Promise<string> {
  console.log(`\n${chalk.bold(`$ ${[tool, ...args].join(" ").replaceAll(home, "~")}`)}`);
  const launcher = join(import.meta.dirname, "../bin", tool);
  const stdout = args.includes("--json") ? "pipe" : "inherit";
  const result = spawnSync(process.execPath, [launcher, ...args], {
    env,
    stdio: ["ignore", stdout, "inherit"],
    encoding: "utf8",
  });
  process.stdout.write(result.stdout ?? "");
  if (result.status !== 0)
    throw new Error(`${tool} ${args[0]} ended with ${result.status ?? result.signal}.`);
  return result.stdout ?? "";
}

// Ctrl-C ends the running command, and the clean-up below still happens.
process.on("SIGINT", () => {});
try {
  try {
    await run(["dspi", "presets", "--port", "sim"]);
    await run(["dspi", "apply", "vocal", "--port", "sim", "--trace"]);
  } finally {
    await run(["dspi", "owner", "stop", "--port", "sim"]);
  }
  await demoOptocam(run, home);
  console.log(
    `\nThe demo is over, and nothing is left running. Next: ${chalk.bold("bin/dspi --help")} and ${chalk.bold("bin/optocam --help")}`,
  );
} finally {
  rmSync(home, { recursive: true, force: true });
}
