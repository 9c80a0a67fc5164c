// The options of every command that reaches a device.

import { InvalidArgumentError } from "commander";
import type { ToolCommand } from "../../../cli/command.ts";
import { timerDuration, wholeNumber } from "../../../cli/values.ts";
import type { ClientSettings } from "../../owner/client/client.ts";
import { BAUD, LINGER_MS, WAIT_MS } from "../../owner/limits.ts";
import { PRIORITIES, type Priority } from "../../owner/messages.ts";
import { isRequestId, REQUEST_ID_RULE } from "../../owner/request-id.ts";

export interface JobOptions extends ClientSettings {
  id?: string;
  priority: Priority;
}

export const baudRate = wholeNumber(BAUD.min, BAUD.max);

function requestId(text: string): string {
  if (isRequestId(text)) return text;
  throw new InvalidArgumentError(REQUEST_ID_RULE);
}

export const withPort = (command: ToolCommand) =>
  command
    .setting("-p, --port <port>", "a serial path, tcp://host:port, usb[:serial] or sim", { env: "DSPI_PORT" })
    .variable("DSPI_LOCK_DIR", "The folder for locks and sockets, in place of /run/lock or /tmp.");

/** The port, and how an owner that has to be started treats it. */
export function withOwnerOptions(command: ToolCommand): ToolCommand {
  withPort(command);
  // A command may have given --baud a meaning of its own.
  if (!command.options.some(({ long }) => long === "--baud")) {
    command.setting("-b, --baud <rate>", "the UART's speed", {
      env: "DSPI_BAUD",
      parse: baudRate,
      fallback: `${BAUD.default}`,
    });
  }
  return command.setting("--linger <duration>", "keep the port open this long after the last job", {
    env: "DSPI_LINGER",
    parse: timerDuration(),
    fallback: `${LINGER_MS.default / 1000}s`,
  });
}

export const withLinkOptions = (command: ToolCommand) =>
  withOwnerOptions(command)
    .setting(
      "--timeout <duration>",
      "wait this long for each reply, beyond the wire time (500ms; 1.5s for flash)",
      {
        env: "DSPI_TIMEOUT",
        parse: timerDuration("ms"),
      },
    )
    .setting("--wait <duration>", "give up if a job has not started by then", {
      env: "DSPI_WAIT",
      parse: timerDuration(),
      fallback: `${WAIT_MS.default / 1000}s`,
    });

export const withJobOptions = (command: ToolCommand, priority: Priority = "normal") =>
  withLinkOptions(command)
    .setting("--priority <level>", "its place in the owner's queue", {
      choices: PRIORITIES,
      fallback: priority,
    })
    .setting("--id <id>", "the correlation ID, in place of a fresh one", { parse: requestId });
