import { reportChecks } from "../../cli/check-report.ts";
import type { Define } from "../../cli/program.ts";
import { runChecks } from "../doctor/checks.ts";
import type { Finding } from "../doctor/finding.ts";
import { type JobOptions, withJobOptions } from "./shared/device-options.ts";
import { request } from "./shared/request.ts";

const ALL_CLEAR =
  "The link is sound. If presets still fail under another program, suspect a race in it: run it through 'dspi sniff --proxy', and see 'dspi burst --compare'.";

export const define: Define = (command, io) =>
  withJobOptions(command)
    .description(
      "Find out why a device does not answer, or answers badly. It checks the port, permissions, other programs, a login console, an echo, the speed, the firmware, a hundred round trips, and the audio's fault counters. It changes nothing on the device.",
    )
    .option("--scan", "if the device is silent, try the usual baud rates")
    .example("dspi doctor --port /dev/ttyUSB0", "Check everything between here and the device")
    .example("dspi doctor --scan", "Also look for the device's baud rate")
    .action(async (options: JobOptions & { scan?: boolean }) => {
      const checks: Finding[] = [];

      const showProgress = await io.progress("Checking the port");
      const result = await request(io, options, async ({ job }) => {
        for await (const finding of runChecks(options, job)) {
          checks.push(finding);
          showProgress(`Checked: ${finding.check}`);
        }
        return { checks };
      });
      await reportChecks(io, {
        checks: checks.map((finding) => ({ ...finding, name: finding.check })),
        fields: result,
        allClear: ALL_CLEAR,
      });
    });
