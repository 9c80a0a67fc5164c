// A request is one call of the library, one command or one HTTP request. It may run several jobs.

import { Failure } from "../../core/failure.ts";
import { type TraceFields, traceLine } from "../../core/trace.ts";
import type { OwnerClient, RunOptions } from "../owner/client/client.ts";
import type { RunJob } from "../owner/jobs.ts";
import type { JobMessage } from "../owner/messages.ts";
import { newRequestId } from "../owner/request-id.ts";

/** What every operation takes as its first argument. */
export interface RequestContext {
  /** Runs one job in the port's owner, as part of this request. */
  run: RunJob;
  /** The presets folder, if it is not the default one. */
  presetsFolder?: string | undefined;
  signal?: AbortSignal | undefined;
}

export interface RequestOptions extends Omit<RunOptions, "id"> {
  id?: string | undefined;
  origin: JobMessage["origin"];
  presetsFolder?: string | undefined;
  /** What the `received` trace line says about the request. */
  description: TraceFields;
}

export interface RequestFields {
  request_id: string;
  ms: number;
}

/**
 * Runs `work` under one correlation ID, traced from `received` to `done`. Its result, or its `Failure`,
 * gains `request_id` and `ms`. `work` also gets the options of its jobs, to run some in another way.
 */
export async function runRequest<Result extends object>(
  client: OwnerClient,
  { id = newRequestId(), presetsFolder, description, ...options }: RequestOptions,
  work: (context: RequestContext, job: RunOptions) => Promise<Result>,
): Promise<RequestFields & Result> {
  const { origin, signal, onTrace } = options;
  const receivedAt = Date.now();
  const job = { ...options, id };
  const run: RunJob = (kind, input) => client.run(kind, input, job);
  const trace = (event: string, fields: TraceFields) =>
    onTrace?.(traceLine(Date.now(), origin, { request_id: id, event, ...fields }));
  trace("received", description);
  try {
    const result = await work({ run, presetsFolder, signal }, job);
    const ms = Date.now() - receivedAt;
    trace("done", { outcome: "ok", ms });
    return { request_id: id, ...result, ms };
  } catch (error) {
    const ms = Date.now() - receivedAt;
    trace("done", { outcome: Failure.from(error).outcome, ms });
    throw error instanceof Failure ? error.with({ request_id: id, ms }) : error;
  }
}
