// Runs the commands in the docs. A block after `<!-- not run: why -->` is left out.
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import { OUTCOMES } from "../src/core/failure.ts";
import { Cable } from "../src/dspi/sim/cable.ts";
import { usbRig } from "./dspi/link/usb/usb-rig.ts";
import { jpeg } from "./optocam/rig.ts";
import { freePort, ROOT } from "./support/sandbox.ts";

const PAGES = [
  "README.md",
  ...readdirSync(join(ROOT, "docs")).flatMap((name) => (name.endsWith(".md") ? `docs/${name}` : [])),
];
const textOf = (page: string) => readFileSync(join(ROOT, page), "utf8");
const UNTIL_STOPPED = /^(dspi (sniff|watch|meters|serve)|optocam work)\b/;

/** Each block as its commands, with the exit status that the output shown after each implies. */
function blocksIn(page: string) {
  return [...textOf(page).matchAll(/(<!-- not run: .*-->\n\n)?```(sh|console)\n([\s\S]*?)```/g)]
    .filter(([, skipped]) => !skipped)
    .map(([, , kind, body]) => {
      const steps =
        kind === "console"
          ? body.split(/^\$ /m).slice(1)
          : body.match(/^(?:.*<<'END'\n[\s\S]*?^END|(?:.*\\\n)*.+)$/gm)!;
      return steps.map((step) => {
        const outcome = /^(?:dspi|optocam): (\w+):/m.exec(step)?.[1] ?? "ok";
        return {
          line: kind === "console" ? step.split("\n")[0] : step,
          exit: (OUTCOMES as any)[outcome].exit,
        };
      });
    });
}

it.each(PAGES.filter((page) => blocksIn(page).length > 0))("runs the examples in %s", async (page) => {
  const { sandbox, simulator } = await usbRig({ uartEnabled: true, notify: true });
  const adapter = sandbox.path("ttyUSB0");
  const cable = new Cable(simulator, adapter);
  await cable.plug();
  sandbox.defer(() => cable.unplug());
  sandbox.defer(() => sandbox.run(["optocam", "redis", "stop"]));
  symlinkSync(join(ROOT, "contrib"), sandbox.path("contrib"));
  sandbox.write(
    "HD 650 ParametricEQ.txt",
    [1, 2, 3].map((n) => `Filter ${n}: ON PK Fc ${n}00 Hz Gain -3 dB Q 1\n`).join(""),
  );
  sandbox.write("photos/a.jpg", jpeg());
  // Another disk, as a NAS would be.
  const nas = mkdtempSync("/dev/shm/nas-");
  sandbox.defer(() => rmSync(nas, { recursive: true }));
  if (page.includes("optocam-")) await sandbox.run(["optocam", "sync", "--to", nas]);
  const standIns = {
    "/tmp/": `${sandbox.home}/`,
    "/dev/ttyUSB0": adapter,
    "/mnt/nas/photos": nas,
  };
  const port = await freePort();
  sandbox.env.DSPI_LISTEN = `localhost:${port}`;

  for (const block of blocksIn(page)) {
    const started = [];
    for (const { line, exit } of block) {
      expect(line, "An example that leaves this machine or needs root must be marked as not run").not.toMatch(
        /sudo|npm |:\/\/(?!localhost|127\.0\.0\.1)/,
      );
      const local = Object.entries(standIns)
        .reduce((text, [from, to]) => text.replaceAll(from, to), line)
        .replace(/([: ])3000\b/g, `$1${port}`);
      const isLasting = local.endsWith("&") || UNTIL_STOPPED.test(local);
      const running = sandbox.start(["bash", "-ec", isLasting ? `exec ${local.replace(/&$/, "")}` : local]);
      if (isLasting) {
        await expect.poll(() => running.stdout() + running.stderr(), { message: line }).not.toBe("");
        started.push({ line, running });
      } else {
        const { code, stderr } = await running.finished;
        expect(code, `${line}\n${stderr}`).toBe(exit);
      }
    }
    for (const { line, running } of started.reverse()) {
      running.child.kill("SIGINT");
      expect((await running.finished).code ?? 0, `${line}\n${running.stderr()}`).toBe(0);
    }
  }
});

it.each(PAGES)("has no broken link in %s", (page) => {
  for (const [, path, anchor] of textOf(page).matchAll(/\]\((?!https:)([^)#]*)#?([^)]*)\)/g)) {
    const target = path ? join(dirname(page), path) : page;
    expect(existsSync(join(ROOT, target)), target).toBe(true);
    if (!anchor) continue;
    const headings = textOf(target).match(/^#+ .*/gm)!;
    expect(
      headings.map((heading) =>
        heading
          .toLowerCase()
          .replace(/^#+ |[^\w -]/g, "")
          .replaceAll(" ", "-"),
      ),
    ).toContain(anchor);
  }
});
