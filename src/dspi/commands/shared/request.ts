import type { Output } from "../../../cli/output.ts";
import { stopSignal } from "../../../cli/signals.ts";
import { Failure, OUTCOMES } from "../../../core/failure.ts";
import type { TraceFields } from "../../../core/trace.ts";
import { OwnerClient, type RunOptions } from "../../owner/client/client.ts";
import type { RunJob } from "../../owner/jobs.ts";
import { newRequestId } from "../../owner/request-id.ts";
import type { JobOptions } from "./device-options.ts";

const abandoned = ({ hasBegunChange }: OwnerClient) =>
  hasBegunChange
    ? new Failure("uncertain", "Stopped after a change had begun, without waiting for its end.", {
        hint: "The owner finishes the job that it has begun. 'dspi status' shows the device's state.",
      })
    : new Failure("cancelled", "Stopped before any change had begun.");

/**
 * One command's dealings with the device, under one correlation ID from `received` to `done`. Ctrl-C withdraws
 * a job that is still waiting and lets a running one finish; a second stops waiting for it.
 * The result gains `request_id` and `ms`.
 */
export async function request<Result extends object>(
  io: Output,
  options: JobOptions,
  work: (
    run: RunJob,
    context: { client: OwnerClient; signal: AbortSignal; job: RunOptions },
  ) => Promise<Result>,
): Promise<{ request_id: string; ms: number } & Result> {
  const { id = newRequestId(), priority } = options;
  const receivedAt = Date.now();
  const client = new OwnerClient(options);
  let giveUp: (failure: Failure) => void;
  const signal = stopSignal(() => giveUp(abandoned(client)));
  const trace = (event: string, fields: TraceFields) => io.trace("cli", { request_id: id, event, ...fields });
  trace("received", { command: process.argv[2] });
  try {
    const job = { id, priority, signal, onTrace: io.onTrace };
    const result = await new Promise<Result>((resolve, reject) => {
      giveUp = reject;
      work((kind, input) => client.run(kind, input, job), { client, signal, job }).then(resolve, reject);
    });
    const ms = Date.now() - receivedAt;
    trace("done", { outcome: "ok", ms });
    return { request_id: id, ...result, ms };
  } catch (error) {
    const ms = Date.now() - receivedAt;
    trace("done", { outcome: Failure.from(error).outcome, ms });
    throw error instanceof Failure ? error.with({ request_id: id, ms }) : error;
  } finally {
    // What remains is printing, which a reader that has stalled can hold up.
    giveUp = () => process.exit(OUTCOMES.cancelled.exit);
  }
}
