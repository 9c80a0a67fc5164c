// Staying attached to something that comes and goes: an owner, or a port.
import { setTimeout as delay } from "node:timers/promises";
import type { Output } from "../../../cli/output.ts";
import { stopSignal } from "../../../cli/signals.ts";
import { Failure } from "../../../core/failure.ts";
import { aborted, pause, poll } from "../../../core/wait.ts";
import type { OwnerConnection } from "../../owner/client/connection.ts";
import { type Port, resolvePort } from "../../owner/port.ts";

const LOOK_FOR_MOVE_MS = 300;
/** Long enough for a client that is replacing the owner to have started the new one. */
const RETRY_MS = 300;
const LAST_ITEMS_MS = 500;
const OWNER_ENDED = "The port's owner ended.";

export interface Attachment {
  /** Resolves, with a sentence that says why, when it is no longer attached. */
  lost: Promise<string>;
  close(): unknown;
}

/** A `lost` promise, and the way to resolve it. */
export function lossOf(what: string) {
  let resolve!: (reason: string) => void;
  const promise = new Promise<string>((done) => {
    resolve = (reason) => done(`${what} dropped (${reason}).`);
  });
  return { promise, resolve };
}

/**
 * A connection to an owner, which is lost too if a replug gives `name` another device node and so another owner.
 * `onUnplugged` is called at each look that finds the node gone or replaced.
 */
export function attachedTo(
  connection: OwnerConnection,
  port: Port,
  name: string | undefined,
  onUnplugged = () => {},
): Attachment {
  const moved = async () => {
    if (!connection.isOpen) return OWNER_ENDED;
    const now = port.kind === "serial" ? await resolvePort(name).catch(() => undefined) : port;
    if (now?.key !== port.key) onUnplugged();
    return now && now.key !== port.key && `The port is now ${now.name}.`;
  };
  return {
    lost: Promise.race([connection.closed, poll(moved, { everyMs: LOOK_FOR_MOVE_MS })]).then(
      (reason) => reason ?? OWNER_ENDED,
    ),
    async close() {
      // The owner sends a feed in batches. Any answer comes after the last batch, so ask for one before closing.
      const caughtUp = connection.ask({ type: "status" }).catch(() => {});
      await Promise.race([caughtUp, delay(LAST_ITEMS_MS, undefined, { ref: false })]);
      connection.close();
      return connection.closed;
    },
  };
}

/** A signal that aborts at Ctrl-C, when told to, or after a time. */
export function stopper(): { signal: AbortSignal; stop(): void; stopAfter(ms: number | undefined): void } {
  const controller = new AbortController();
  const stop = () => controller.abort();
  void aborted(stopSignal()).then(stop);
  return { signal: controller.signal, stop, stopAfter: (ms) => ms === undefined || setTimeout(stop, ms) };
}

/**
 * Attaches, and attaches again after each loss until `signal` aborts. The first attempt's failure is thrown.
 * `finished` resolves once everything is closed.
 */
export async function follow(
  io: Output,
  signal: AbortSignal,
  attach: (isAgain: boolean) => Promise<Attachment>,
  onLost: (reason: string) => void = () => {},
): Promise<{ finished: Promise<void> }> {
  const stopped = aborted(signal).then(() => undefined);
  const reattach = async () => {
    let lastMessage = "";
    const tryOnce = async () => {
      try {
        const attachment = await attach(true);
        io.note("Listening again.");
        return attachment;
      } catch (error) {
        if (!(error instanceof Failure)) throw error;
        if (error.message !== lastMessage) io.note(`${error.message} Still trying.`);
        lastMessage = error.message;
        return undefined;
      }
    };
    await pause(RETRY_MS, signal);
    return signal.aborted ? undefined : poll(tryOnce, { everyMs: RETRY_MS, signal });
  };
  const stay = async (first: Attachment) => {
    for (let current: Attachment | undefined = first; current; current = await reattach()) {
      const reason = await Promise.race([current.lost, stopped]);
      await current.close();
      if (reason === undefined) return;
      io.note(reason);
      onLost(reason);
    }
  };
  return { finished: stay(await attach(false)) };
}
