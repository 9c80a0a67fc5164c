import { withSmallHeap } from "../../../cli/heap.ts";
import type { Output } from "../../../cli/output.ts";
import { stopSignal } from "../../../cli/signals.ts";

import { printable } from "../../../core/text.ts";
import { aborted, poll } from "../../../core/wait.ts";
import { OwnerConnection } from "../../owner/client/connection.ts";
import { type Port, resolvePort } from "../../owner/port.ts";
import type { Owner } from "../../owner/server/owner.ts";
import { becomeOwner } from "../../owner/server/start.ts";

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
  const owner = await becomeOwner(port, {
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
const moved = (name: string | undefined, from: Port) =>
  poll(
    async () => {
      const port = await resolvePort(name).catch(() => from);
      return port.key !== from.key && port;
    },
    { everyMs: REPLUG_CHECK_MS },
  );

export async function runOwner(io: Output, options: Options): Promise<void> {
  const stop = aborted(stopSignal());
  let port: Port | undefined = await resolvePort(options.port);

  while (port) {
    const owner: Owner = await startOwner(io, port, options);
    const ended = Promise.race([owner.stopped, stop]).then(() => undefined);
    const next: Promise<Port | undefined> = options.onDemand
      ? ended
      : Promise.race([ended, moved(options.port, port)]);
    port = await withSmallHeap(() => next);
    owner.stop();
    await owner.stopped;
  }
}
