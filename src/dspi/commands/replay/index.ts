import { join } from "node:path";
import { Option } from "commander";
import type { Define } from "../../../cli/program.ts";
import { Failure } from "../../../core/failure.ts";
import { plural } from "../../../core/text.ts";
import { fileInput } from "../../capture/read/input.ts";
import { type Recording, recordingsIn } from "../../capture/read/recordings.ts";
import { Replay } from "../../capture/replay/replay.ts";
import { readScript } from "../../capture/replay/script.ts";
import { selectSteps } from "../../capture/replay/select.ts";
import { resolvePort } from "../../owner/port.ts";
import { type JobOptions, withJobOptions } from "../shared/device-options.ts";
import { request } from "../shared/request.ts";
import { OwnerTarget } from "./owner-target.ts";
import { differenceFields, replayText } from "./report.ts";

interface Options extends JobOptions {
  timed?: boolean;
  force?: boolean;
  readsOnly?: boolean;
  hardwareCheck?: boolean;
}

const scriptIn = (paths: string[]) => {
  const [recording, another] = recordingsIn(paths.map(fileInput));
  if (!another) return readScript(recording as Recording);
  throw new Failure("invalid", "Replay one capture at a time.");
};

const hardwareCheckFor = ({ dialect, chip }: { dialect: string; chip: string }) =>
  join(import.meta.dirname, `../contrib/hardware-check/${dialect}-${chip.toLowerCase()}.cap`);

export const define: Define = (command, io) =>
  withJobOptions(command)
    .description(
      "Send a capture's requests again, one at a time, and list the replies that differ. Live figures, such as levels, counters, the temperature and the serial number, are no difference. A paged command is never sent to flat firmware.",
    )
    .argument("[capture...]", "a recording in any form that 'dspi decode' reads, or - for stdin")
    .option("--timed", "send each request at its time in the capture")
    .option("--force", "also send what may change a real device; nothing is checked or read back")
    .addOption(new Option("--reads-only", "leave out what may change the device").conflicts("force"))
    .addOption(
      new Option(
        "--hardware-check",
        "replay our own capture of reads for this firmware and chip, and compare each reply's status and length",
      ).conflicts("force"),
    )
    .example("dspi replay bug.cap --port sim", "See whether the simulator answers as a device did")
    .example("dspi replay bug.cap --timed --force", "Repeat it on a device, changes included")
    .example("dspi replay --hardware-check", "Check that a device answers as dspi expects, changing nothing")
    .action(async (paths: string[], options: Options) => {
      const { timed, hardwareCheck = false, readsOnly = false } = options;
      if (hardwareCheck === paths.length > 0)
        throw new Failure("invalid", "Give either a capture or --hardware-check.", {
          hint: "See 'dspi replay --help'.",
        });
      const given = hardwareCheck ? undefined : await scriptIn(paths);
      if (timed && given?.every(({ time }) => time === undefined))
        throw new Failure("invalid", "This capture has no times.", { hint: "Leave out --timed." });
      const force = options.force || (await resolvePort(options.port)).kind === "sim";
      const showProgress = await io.progress("Replaying");
      const { failure, render, ...fields } = await request(io, options, async ({ run, signal }) => {
        const { dialect, chip, firmware } = await run("status", undefined);
        const script = given ?? (await scriptIn([hardwareCheckFor({ dialect, chip })]));
        const steps = selectSteps(script, dialect, { force, readsOnly });
        const target = new OwnerTarget(dialect, run, signal, () =>
          showProgress(`Replaying ${replay.exchanges + 1} of ${steps.length}`),
        );
        const replay: Replay = new Replay(target, {
          timed,
          ignoresPayload: hardwareCheck ? () => true : undefined,
        });
        const failure = await replay.run(steps).then(
          () => undefined,
          (error) => target.failureFor(error),
        );
        const { exchanges, different, uncompared, differences } = replay;
        const totals = {
          exchanges,
          different,
          uncompared,
          left_out: script.length - steps.length,
          gaps: steps.filter(({ followsGap }, index) => followsGap && index > 0).length,
        };
        const render = replayText(differences, totals);
        return {
          dialect,
          chip,
          firmware,
          ...totals,
          differences: differences.map(differenceFields),
          failure,
          render,
        };
      });
      if (!failure && fields.different === 0) return io.result(fields, render);
      const hint = hardwareCheck
        ? "Please send us this output: either the firmware or our idea of it has changed."
        : "A device answers the same only from the same state. With --hardware-check, the state does not matter.";
      const message = `${plural(fields.different, "reply differs", "replies differ")} from the capture.`;
      await io.fail((failure ?? new Failure("failed", message, { hint })).with(fields), { render });
    });
