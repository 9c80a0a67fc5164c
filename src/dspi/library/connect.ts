import { Failure } from "../../core/failure.ts";
import { OwnerClient } from "../owner/client/client.ts";
import { PRIORITIES, type Priority } from "../owner/messages.ts";
import { isRequestId, REQUEST_ID_RULE } from "../owner/request-id.ts";
import * as operations from "./operations/index.ts";
import { type RequestContext, type RequestFields, runRequest } from "./request.ts";
import { type ConnectOptions, resolveSettings } from "./settings.ts";

export interface CallOptions {
  /** The correlation ID that `dspi trace` and `dspi sniff` show. By default each call gets a new one. */
  id?: string | undefined;
  /** Withdraws a call that is still waiting in the queue. One that has begun runs to its end. */
  signal?: AbortSignal | undefined;
  priority?: Priority | undefined;
  /** Receives the lines that `--trace` would print. */
  onTrace?: ((line: string) => void) | undefined;
}

type Method<Operation> = Operation extends (
  context: RequestContext,
  ...args: infer Args
) => Promise<infer Fields>
  ? (...args: Args) => Promise<{ outcome: "ok" } & RequestFields & Fields>
  : never;

/** A method for each operation. */
export type Operations = { [Name in keyof typeof operations]: Method<(typeof operations)[Name]> };

export interface Dspi extends Operations {
  /** The same methods on the same connection, with these options for every call made through them. */
  withOptions(options: CallOptions): Operations;
  /** Waits for the calls already made, then disconnects. The owner frees the port after its linger. */
  close(): Promise<void>;
}

type AnyOperation = (context: RequestContext, ...args: unknown[]) => Promise<object>;

function checkCallOptions({ id, priority }: CallOptions): void {
  if (id !== undefined && !isRequestId(id)) throw new Failure("invalid", REQUEST_ID_RULE);
  if (priority !== undefined && !PRIORITIES.includes(priority))
    throw new Failure("invalid", `The priority must be one of: ${PRIORITIES.join(", ")}.`);
}

const throwAsFailure = (error: unknown) => Promise.reject(Failure.from(error));

/**
 * Connects to the port's owner, and starts one if there is none. The device itself is first spoken to by
 * the first call. If the owner ends, the next call starts another.
 */
export async function connect(options: ConnectOptions = {}): Promise<Dspi> {
  const settings = resolveSettings(options);
  const client = new OwnerClient(settings);
  await client.connect().catch(throwAsFailure);
  const running = new Set<Promise<unknown>>();
  let isClosed = false;

  async function call(name: string, operation: AnyOperation, args: unknown[], callOptions: CallOptions) {
    if (isClosed) throw new Failure("invalid", "This connection is closed.", { hint: "Call connect again." });
    checkCallOptions(callOptions);
    const request = runRequest(
      client,
      {
        ...callOptions,
        origin: "library",
        presetsFolder: settings.presets,
        description: { operation: name },
      },
      (context) => operation(context, ...args),
    );
    running.add(request);
    const fields = await request.catch(throwAsFailure).finally(() => running.delete(request));
    return { outcome: "ok", ...fields };
  }

  const withOptions = (callOptions: CallOptions) =>
    Object.fromEntries(
      Object.entries(operations).map(([name, operation]) => [
        name,
        (...args: unknown[]) => call(name, operation as AnyOperation, args, callOptions),
      ]),
    ) as Operations;

  return {
    ...withOptions({}),
    withOptions,
    async close() {
      isClosed = true;
      await Promise.allSettled(running);
      await client.disconnect();
    },
  };
}
