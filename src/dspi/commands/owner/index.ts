import type { Define } from "../../../cli/program.ts";
import { wholeNumber } from "../../../cli/values.ts";
import { QUEUE_LIMIT } from "../../owner/limits.ts";
import { withOwnerOptions, withPort } from "../shared/device-options.ts";

export const define: Define = (command, io) => {
  command
    .description(
      "One process, the owner, opens each port and runs every job in turn. The first command starts it, and it leaves by itself when idle.",
    )
    .example("dspi owner status", "See who holds the port, and what has gone wrong on the wire");
  withPort(command.command("status"))
    .summary("show the holder of the port, the queue and the wire faults")
    .example("dspi owner status --port /dev/ttyUSB0", "Look without starting an owner")
    .action(async (options) => (await import("./status.ts")).showOwner(io, options));
  withPort(command.command("stop"))
    .summary("let the running job finish, then free the port")
    .example("dspi owner stop && minicom -D /dev/ttyUSB0", "Hand the port to another program")
    .action(async (options) => (await import("./status.ts")).stopOwner(io, options));
  withOwnerOptions(command.command("run"))
    .summary("be the owner, in the foreground")
    .setting("--queue <jobs>", "refuse new jobs while this many are waiting", {
      env: "DSPI_QUEUE",
      parse: wholeNumber(QUEUE_LIMIT.min, QUEUE_LIMIT.max),
      fallback: `${QUEUE_LIMIT.default}`,
    })
    .option("--on-demand", "leave when idle, as an owner that a command started does")
    .example("dspi owner run --trace", "Watch every client's jobs, or run it under systemd")
    .action(async (options) => (await import("./run.ts")).runOwner(io, options));
};
