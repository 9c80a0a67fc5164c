import { setTimeout as delay } from "node:timers/promises";
import { withSmallHeap } from "../../../cli/heap.ts";
import type { Output } from "../../../cli/output.ts";
import { stopSignal } from "../../../cli/signals.ts";
import { Failure } from "../../../core/failure.ts";
import { printable } from "../../../core/text.ts";
import { aborted } from "../../../core/wait.ts";
import { OwnerConnection } from "../../owner/client/connection.ts";
import { type Port, resolvePort } from "../../owner/port.ts";
import { connectorFor } from "../../owner/server/connector.ts";
import { claimPort } from "../../owner/server/election.ts";
import { Owner } from "../../owner/server/owner.ts";

const REPLUG_CHECK_MS = 1000;

interface Options {
  port?: string;
  baud: number;
  linger: number;
  queue: number;
  onDemand?: boolean;
}

async function startOwner(
  io: Output,
  port: Port,
  { baud, linger, queue, onDemand }: Options,
): Promise<Owner> {
  if (!onDemand) await (await OwnerConnection.find(port))?.stopOwner({ onlyIfIdle: true });
  const ownership = await claimPort(port);
  if (!ownership) {
    const hint = "'dspi owner status' shows it, and 'dspi owner stop' ends it.";
    throw new Failure("busy", `${port.name} already has an owner.`, { hint });
  }
  const openLink = await connectorFor(port, baud).catch((error) => {
    ownership.release();
    throw error;
  });
  const owner = new Owner(port, ownership, openLink, {
    baud,
    lingerMs: linger,
    queueLimit: queue,
    isService: !onDemand,
    onTrace: io.onTrace,
  });
  await io.result(
    { pid: process.pid, port: port.name },
    () => `Owning ${printable(port.name)} as process ${process.pid}.`,
  );
  return owner;
}

/** Resolves when the name leads to another device node, as a stable path can after a replug. */
async function moved(name: string | undefined, from: Port): Promise<Port> {
  for (;;) {
    await delay(REPLUG_CHECK_MS);
    const port = await resolvePort(name).catch(() => from);
    if (port.key !== from.key) return port;
  }
}

export async function runOwner(io: Output, options: Options): Promise<void> {
  const stop = aborted(stopSignal());
  let port: Port | undefined = await resolvePort(options.port);
  // A background owner must not keep its starter's folder from being unmounted.
  if (options.onDemand) process.chdir("/");
  while (port) {
    const owner: Owner = await startOwner(io, port, options).catch((error) => {
      // Only this process's JSON reaches the command that started it.
      throw options.onDemand && !(error instanceof Failure)
        ? Failure.from(error).with({ stack: error?.stack })
        : error;
    });
    const ended = Promise.race([owner.stopped, stop]).then(() => undefined);
    const next: Promise<Port | undefined> = options.onDemand
      ? ended
      : Promise.race([ended, moved(options.port, port)]);
    port = await withSmallHeap(() => next);
    owner.stop();
    await owner.stopped;
  }
}
