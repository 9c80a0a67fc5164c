// Listening on adapters that are clipped to the two wires.
import { Failure } from "../../../core/failure.ts";
import { preciseNow } from "../../capture/traffic.ts";
import { loadSerialStream } from "../../link/serial/serial-module.ts";
import { resolvePort } from "../../owner/port.ts";
import { type Attachment, follow, lossOf } from "../shared/reconnect.ts";
import type { SniffContext, TrafficSource } from "./source.ts";

export async function tapAdapters(
  { io, options, sink, signal }: SniffContext,
  paths: string[],
): Promise<TrafficSource> {
  const ports = await Promise.all(paths.map(resolvePort));
  if (ports.length > 2 || ports[0]?.key === ports[1]?.key || ports.some(({ kind }) => kind !== "serial"))
    throw new Failure("invalid", "--tap takes two different serial ports, one for each wire, or one alone.", {
      hint: "Such as: dspi sniff --tap /dev/ttyUSB0 /dev/ttyUSB1",
    });
  const { openSerialStream } = await loadSerialStream();
  const followed: Promise<void>[] = [];
  for (const [index, path] of paths.entries()) {
    const channel = paths.length === 1 ? "both" : index === 0 ? "a" : "b";
    const attach = async (): Promise<Attachment> => {
      const { promise, resolve } = lossOf(path);
      const data = (bytes: Buffer) => sink.bytes(channel, bytes, preciseNow());
      const stream = await openSerialStream((await resolvePort(path)).name, options.baud, {
        data,
        lost: resolve,
      });
      return { lost: promise, close: () => stream.close() };
    };
    followed.push((await follow(io, signal, attach, () => sink.gap(0, undefined, "disconnected"))).finished);
  }
  return {
    readyMessage: `Listening on ${paths.join(" and ")} at ${options.baud} baud.`,
    finished: Promise.all(followed),
  };
}
