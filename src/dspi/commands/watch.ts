import type { Output } from "../../cli/output.ts";
import type { Define } from "../../cli/program.ts";
import { timerDuration, wholeNumber } from "../../cli/values.ts";
import { Failure } from "../../core/failure.ts";
import type { Paint } from "../../core/paint.ts";
import { plural } from "../../core/text.ts";
import { pause } from "../../core/wait.ts";
import { eventName, notificationArguments } from "../capture/render/arguments.ts";
import { argumentsObject, argumentsText } from "../capture/render/describe.ts";
import { clockTime } from "../capture/render/render.ts";
import { preciseIso } from "../capture/traffic.ts";
import { Outage, wasNotRun } from "../monitor/outage.ts";
import { type ClientSettings, OwnerClient } from "../owner/client/client.ts";
import type { FeedItem } from "../owner/messages.ts";
import { resolvePort } from "../owner/port.ts";
import { newRequestId } from "../owner/request-id.ts";
import { type Chip, chipNamed } from "../protocol/chips.ts";
import { decodeNotification } from "../protocol/notifications.ts";
import { withLinkOptions } from "./shared/device-options.ts";
import { printEvent } from "./shared/print-event.ts";
import { type Attachment, attachedTo, follow, lossOf, stopper } from "./shared/reconnect.ts";

interface Options extends ClientSettings {
  count?: number;
  duration?: number;
}

const ASK_EVERY_MS = 2000;

class EventPrinter {
  chip: Chip | undefined;
  printed = 0;
  private lastSeq: number | undefined;

  constructor(
    private readonly io: Output,
    private readonly paint: Paint,
  ) {}

  notification({ time, hex }: FeedItem & { type: "notification" }): void {
    const notification = decodeNotification(Buffer.from(hex, "hex"));
    if (!notification) return;
    const { seq } = notification;
    const missed = (seq - (this.lastSeq ?? seq - 1) - 1) & 0xff;
    if (missed > 0) {
      const words = `Missed ${plural(missed, "event")} (seq ${this.lastSeq} to ${seq}), or the device restarted.`;
      this.print(time, { event: "GAP", missed }, this.paint.yellow(words));
    }
    this.lastSeq = seq;
    const event = eventName(notification.event);
    const values = notificationArguments(notification, this.chip);
    const text = `${this.paint.bold(event)} ${argumentsText(values)}`;
    this.print(time, { event, seq, arguments: argumentsObject(values), hex }, text.trimEnd());
    this.printed++;
  }

  /** The owner dropped these, and they may be more than `seq` can count. */
  missed(count: number): void {
    const words = `Missed ${plural(count, "event")}: the output was read too slowly.`;
    this.print(Date.now(), { event: "GAP", missed: count }, this.paint.yellow(words));
    this.lastSeq = undefined;
  }

  private print(time: number, fields: object, text: string): void {
    const { io } = this;
    if (io.options.json) io.json({ ts: preciseIso(time), ...fields });
    else if (!io.options.quiet)
      io.line(`${this.paint.dim(`${new Date(time).toLocaleDateString("sv")} ${clockTime(time)}`)} ${text}`);
  }
}

const switchedOff = (port = "") =>
  new Failure("failed", "The device's notifications are off in its UART settings.", {
    hint: /^sim\b/i.test(port)
      ? `Use --port ${port}:notify. On a real device, run 'dspi uart enable --notify' over USB.`
      : "Connect its USB cable and run 'dspi uart enable --notify', or watch with --port usb.",
    fields: { reason: "notifications_off" },
  });

/** A device that has lost its power or its wire just says nothing, so ask it now and then. Gives the reason. */
async function silence(ask: () => Promise<unknown>, closed: AbortSignal): Promise<string> {
  for (;;) {
    await pause(ASK_EVERY_MS, closed);
    if (closed.aborted) return "";
    const failure = await ask().then(() => undefined, Failure.from);
    if (failure && !wasNotRun(failure)) return failure.message;
  }
}

export const define: Define = (command, io) =>
  withLinkOptions(command)
    .description(
      "Print the device's own notifications as they come: a knob turned, or a preset loaded by another controller. It keeps the port open, reports events that were lost, and outlasts an outage, saying when it began and ended.",
    )
    .setting("-n, --count <number>", "stop after this many events", {
      parse: wholeNumber(1, Number.MAX_SAFE_INTEGER),
    })
    .setting("--duration <duration>", "stop after this long", { parse: timerDuration() })
    .example("dspi watch", "See each change, and who made it")
    .example("dspi watch --json --count 1", "Wait for the next event")
    .action(async (options: Options) => {
      const { signal, stop, stopAfter } = stopper();
      const printer = new EventPrinter(io, await io.paint());
      const outage = new Outage();
      const attach = async (isAgain: boolean): Promise<Attachment> => {
        // Whoever replaced the owner chose its baud rate, and two clients must not keep replacing it.
        const client = new OwnerClient({ ...options, anyBaud: isAgain });
        const port = await resolvePort(options.port);
        const connection = await client.connect();
        const owner = attachedTo(connection, port, options.port);
        const link = lossOf("The link to the device");
        let isPaused = false;
        connection.onFeed = (item) => {
          if (signal.aborted) return;
          if (item.type === "notification") printer.notification(item);
          else if (item.type === "missed") printer.missed(item.count);
          else if (item.type === "link" && !item.isOpen) link.resolve("the port closed");
          if (printer.printed === options.count) stop();
          if (isPaused) return;
          isPaused = true;
          void connection.pauseUntil(io.stdout.drained()).then(() => {
            isPaused = false;
          });
        };
        const ask = () =>
          client.run("notifying", undefined, { id: newRequestId(), signal, priority: "low", isPoll: true });
        try {
          await connection.ask({ type: "subscribe", feed: "notifications" });
          const { isOn, chip } = await ask();
          if (!isOn) throw switchedOff(options.port);
          printer.chip = chipNamed(chip);
        } catch (error) {
          await client.disconnect();
          throw error;
        }
        printEvent(io, outage.back());
        const closed = new AbortController();
        const close = () => {
          closed.abort();
          return client.disconnect();
        };
        return { lost: Promise.race([owner.lost, link.promise, silence(ask, closed.signal)]), close };
      };
      const { finished } = await follow(io, signal, attach, (reason) => printEvent(io, outage.lost(reason)));
      io.note("Watching for the device's notifications. Ctrl-C ends it.");
      stopAfter(options.duration);
      await finished;
    });
