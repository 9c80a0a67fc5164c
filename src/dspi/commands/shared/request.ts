import type { Output } from "../../../cli/output.ts";
import { stopSignal } from "../../../cli/signals.ts";
import { Failure, OUTCOMES } from "../../../core/failure.ts";
import { type RequestContext, type RequestFields, runRequest } from "../../library/request.ts";
import { OwnerClient, type RunOptions } from "../../owner/client/client.ts";
import type { JobOptions } from "./device-options.ts";

/** The debugging commands also use the client itself, with the options of this request's jobs. */
export interface CommandContext extends RequestContext {
  signal: AbortSignal;
  client: OwnerClient;
  job: RunOptions;
}

const interrupted = ({ hasBegunChange }: OwnerClient) =>
  hasBegunChange
    ? new Failure("uncertain", "Stopped after a change had begun, without waiting for its end.", {
        hint: "The owner finishes the job that it has begun. 'dspi status' shows the device's state.",
      })
    : new Failure("cancelled", "Stopped before any change had begun.");

/**
 * Runs a command's work as one request of the library. Ctrl-C withdraws a job that is still waiting and
 * lets a running one finish. A second Ctrl-C stops waiting for it.
 */
export function request<Result extends object>(
  io: Output,
  options: JobOptions & { presets?: string | undefined },
  work: (context: CommandContext) => Promise<Result>,
): Promise<RequestFields & Result> {
  const { id, priority, presets: presetsFolder } = options;
  const client = new OwnerClient(options);
  let onSecondSignal: () => void;
  const signal = stopSignal(() => onSecondSignal());
  const description = { command: process.argv[2] };
  return runRequest(
    client,
    { id, priority, presetsFolder, signal, onTrace: io.onTrace, origin: "cli", description },
    (context, job) =>
      new Promise<Result>((resolve, reject) => {
        onSecondSignal = () => reject(interrupted(client));
        work({ ...context, signal, client, job }).then(resolve, reject);
      }),
  ).finally(() => {
    // Only printing remains, and a stalled reader of the output must not make the command impossible to stop.
    onSecondSignal = () => process.exit(OUTCOMES.cancelled.exit);
  });
}
