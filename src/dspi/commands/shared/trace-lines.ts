import type { Output } from "../../../cli/output.ts";
import { readLog } from "../../capture/read/past-requests.ts";
import { OwnerConnection } from "../../owner/client/connection.ts";
import { resolvePort } from "../../owner/port.ts";
import { traceLogFiles } from "../../owner/server/trace-log.ts";

/** Our own log, and that of the port's owner, which may run as another user. The log outlives ports and owners. */
export async function traceLines(io: Output, port: string | undefined): Promise<string[]> {
  const askOwner = async () => {
    const owner = await OwnerConnection.find(await resolvePort(port));
    return (await owner?.ask<{ files: string[] }>({ type: "flushTraceLog" }))?.files;
  };
  const owners = port === undefined ? undefined : await askOwner().catch(() => undefined);
  return readLog([...new Set([...traceLogFiles(), ...(owners ?? [])])], (text) => io.warn(text));
}
