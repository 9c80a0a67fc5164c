import type { Define } from "../../cli/program.ts";
import { wrap } from "../../cli/wrap.ts";
import { Failure } from "../../core/failure.ts";
import type { Paint } from "../../core/paint.ts";
import { plural, printable } from "../../core/text.ts";
import { runChecks } from "../doctor/checks.ts";
import type { Finding } from "../doctor/finding.ts";
import { type JobOptions, withJobOptions } from "./shared/device-options.ts";
import { request } from "./shared/request.ts";

const INDENT = 19;
const SOUND =
  "The link is sound. If presets still fail under another program, suspect a race in it: run it through 'dspi sniff --proxy', and see 'dspi burst --compare'.";

function draw(paint: Paint, findings: Finding[], columns: number | undefined): string {
  const marks = { ok: paint.green("ok    "), warning: paint.yellow("warn  "), failed: paint.red("FAILED") };
  return findings
    .flatMap(({ check, status, detail, advice }) => [
      `${marks[status]} ${check.padEnd(INDENT - 7)}${wrap(printable(detail), columns, INDENT)}`,
      ...advice.map(
        (text, index) =>
          `${" ".repeat(INDENT)}${advice.length > 1 ? `${index + 1}.` : "->"} ${wrap(printable(text), columns, INDENT + 3)}`,
      ),
    ])
    .join("\n");
}

export const define: Define = (command, io) =>
  withJobOptions(command)
    .description(
      "Find out why a device does not answer, or answers badly. It checks the port, permissions, other programs, a login console, an echo, the speed, the firmware, and a hundred round trips. It changes nothing on the device.",
    )
    .option("--scan", "if the device is silent, try the usual baud rates")
    .example("dspi doctor --port /dev/ttyUSB0", "Check everything between here and the device")
    .example("dspi doctor --scan", "Also look for the device's baud rate")
    .action(async (options: JobOptions & { scan?: boolean }) => {
      const checks: Finding[] = [];
      const { columns } = io.stdout;
      const showProgress = await io.progress("Checking the port");
      const result = await request(io, options, async (_, { job }) => {
        for await (const finding of runChecks(options, job)) {
          checks.push(finding);
          showProgress(`Checked: ${finding.check}`);
        }
        return { checks };
      });
      const failures = checks.filter(({ status }) => status === "failed");
      if (failures.length === 0)
        return io.result(result, (paint) => `${draw(paint, checks, columns)}\n\n${wrap(SOUND, columns)}`);
      const message = `${plural(failures.length, "check")} failed: ${failures.map(({ check }) => check).join(", ")}.`;
      await io.fail(new Failure("failed", message, { fields: result }), {
        render: (paint) => draw(paint, checks, columns),
      });
    });
