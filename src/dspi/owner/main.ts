// The entry file of an owner that runs in the background. client/spawn.ts starts it and reads its one line.

import { writeSync } from "node:fs";
import { withSmallHeap } from "../../cli/heap.ts";
import { stopSignal } from "../../cli/signals.ts";
import { unless } from "../../core/errno.ts";
import { Failure } from "../../core/failure.ts";
import { loadSettings } from "../../core/settings.ts";
import { aborted } from "../../core/wait.ts";
import { inRange, QUEUE_LIMIT } from "./limits.ts";
import type { OwnerArguments } from "./messages.ts";
import { resolvePort } from "./port.ts";
import type { Owner } from "./server/owner.ts";
import { becomeOwner } from "./server/start.ts";

/** The client that started us may have been killed since. Others can still use this owner. */
const report = (result: object) => unless(["EPIPE"], () => writeSync(1, `${JSON.stringify(result)}\n`));

async function start(): Promise<Owner> {
  loadSettings("dspi");
  const { port: name, baud, lingerMs }: OwnerArguments = JSON.parse(process.argv[2] ?? "");
  const queueLimit = inRange(
    "DSPI_QUEUE",
    Number(process.env.DSPI_QUEUE ?? QUEUE_LIMIT.default),
    QUEUE_LIMIT,
  );
  const port = await resolvePort(name);
  // The client's working folder may be on a disk that someone wants to unmount.
  process.chdir("/");
  return becomeOwner(port, { baud, lingerMs, queueLimit, isService: false });
}

export async function main(): Promise<never> {
  const stop = aborted(stopSignal());
  const owner = await start().catch((error) => {
    // There is no stderr, so the client gets the stack of an unexpected error.
    report(error instanceof Failure ? error : Failure.from(error).with({ stack: error?.stack }));
    return process.exit(1);
  });
  report({ outcome: "ok" });
  await withSmallHeap(() => Promise.race([owner.stopped, stop]));
  owner.stop();
  await owner.stopped;
  return process.exit();
}
