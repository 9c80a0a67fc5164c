// Standing between another program and the device.
import { Failure } from "../../../core/failure.ts";
import { preciseNow } from "../../capture/traffic.ts";
import { NO_OBSERVER } from "../../link/link.ts";
import { offerPseudoTerminal } from "../../link/serial/pseudo-terminal.ts";
import { UartLink } from "../../link/uart-link.ts";
import { OwnerConnection } from "../../owner/client/connection.ts";
import { type Port, resolvePort } from "../../owner/port.ts";
import { connectorFor } from "../../owner/server/connector.ts";
import { type Attachment, follow, lossOf } from "../shared/reconnect.ts";
import type { SniffContext, TrafficSource } from "./source.ts";

/** Takes the port from an owner that is only lingering. */
async function stopIdleOwner(name: string | undefined): Promise<Port> {
  const port = await resolvePort(name);
  const owner = await OwnerConnection.find(port);
  if (!owner || (await owner.stopOwner({ onlyIfIdle: true }))) return port;
  owner.close();
  throw new Failure(
    "busy",
    `The owner of ${port.name} (process ${owner.hello.pid}) is in use, or is a service.`,
    {
      hint: "Plain 'dspi sniff' shows its traffic, and 'dspi owner stop' ends it.",
    },
  );
}

export async function proxy(
  { io, options, sink, signal }: SniffContext,
  path: string,
): Promise<TrafficSource> {
  const device = await stopIdleOwner(options.port);
  if ((await resolvePort(path).catch(() => undefined))?.key === device.key)
    throw new Failure("invalid", `${path} is the device itself.`, { hint: "Give --proxy a new path." });
  let toDevice: ((bytes: Buffer) => void) | undefined;
  let terminalFailed: (failure: Failure) => void;
  const terminalLost = new Promise<never>((_, reject) => {
    terminalFailed = reject;
  });
  const terminal = await offerPseudoTerminal(path, {
    data: (bytes) => toDevice?.(bytes),
    lost: (reason) => terminalFailed(new Failure("disconnected", `The pseudo-terminal closed: ${reason}`)),
  });
  const attach = async (): Promise<Attachment> => {
    const openLink = await connectorFor(await resolvePort(options.port), options.baud);
    const { promise: lost, resolve: lose } = lossOf("The link to the device");
    const link = await openLink({ ...NO_OBSERVER, lost: () => lose("unplugged") }, options.baud);
    if (!(link instanceof UartLink)) {
      await link.close();
      throw new Failure("invalid", "USB carries no stream of bytes to pass through.", {
        hint: "Give --port a serial path or tcp://host:port.",
      });
    }
    // Bytes are passed on first, so that decoding adds nothing to their delay.
    const fromDevice = (bytes: Buffer) => {
      terminal.write(bytes);
      sink.bytes("rx", bytes, preciseNow());
    };
    const passing = link.withRawStream(fromDevice, (write) => {
      toDevice = (bytes) => {
        write(bytes, "proxy");
        sink.bytes("tx", bytes, preciseNow());
      };
      return lost;
    });
    passing.catch(() => {});
    return {
      lost,
      close: () => {
        toDevice = undefined;
        return link.close();
      },
    };
  };
  const { finished } = await follow(io, signal, attach, () => sink.gap(0, undefined, "disconnected")).catch(
    async (error) => {
      await terminal.close();
      throw error;
    },
  );
  return {
    readyMessage: `Point the other program at ${path}. Its bytes pass to ${device.name} at ${options.baud} baud.`,
    finished: Promise.race([finished, terminalLost]).finally(() => terminal.close()),
  };
}
