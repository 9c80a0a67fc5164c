// Listening to the owner's traffic.
import { Failure } from "../../../core/failure.ts";
import { shellWord } from "../../../core/text.ts";
import { describePortUser, findPortUser } from "../../link/serial/port-users.ts";
import { OwnerClient } from "../../owner/client/client.ts";
import { type Port, resolvePort } from "../../owner/port.ts";
import { type Attachment, attachedTo, follow } from "../shared/reconnect.ts";
import type { SniffContext, TrafficSource } from "./source.ts";

const LOOK_FOR_HOLDER_MS = 2000;

/** A failure, if a program other than the owner has the port. Its traffic would never reach our tap. */
async function heldElsewhere(port: Port, ownerPid: number): Promise<Failure | undefined> {
  const holder = port.kind === "serial" ? await findPortUser(port.name) : undefined;
  if (!holder || holder.pid === ownerPid) return undefined;
  return new Failure(
    "busy",
    `${describePortUser(holder)} holds ${port.name}, so its traffic cannot be tapped.`,
    {
      hint: `Stop it, run 'dspi sniff --port ${shellWord(port.name)} --proxy /tmp/dspi-proxy', and start it again on /tmp/dspi-proxy.`,
      fields: { holder },
    },
  );
}

export async function tapOwner({ io, options, sink, signal }: SniffContext): Promise<TrafficSource> {
  const client = new OwnerClient({ ...options, anyBaud: true });
  const noteUnplug = () => sink.gap(0, undefined, "disconnected");
  const attach = async (): Promise<Attachment> => {
    const port = await resolvePort(options.port);
    const connection = await client.connect();
    const refusal = await heldElsewhere(port, connection.hello.pid);
    if (refusal) {
      connection.close();
      throw refusal;
    }
    // Until the first traffic, keep checking that no other program has taken the port, which would explain the silence.
    const holderCheck = setInterval(async () => {
      const held = await heldElsewhere(port, connection.hello.pid);
      if (!held) return;
      io.warn(`${held.message} ${held.hint}`);
      clearInterval(holderCheck);
    }, LOOK_FOR_HOLDER_MS);
    void connection.closed.then(() => clearInterval(holderCheck));
    let hasSeenRequest = false;
    connection.onFeed = (item) => {
      clearInterval(holderCheck);
      hasSeenRequest ||= item.type === "bytes" && item.direction === "tx";
      // The end of an exchange that began before we came would look like a reply without a request.
      if (item.type === "bytes" && item.id && !hasSeenRequest) return;
      if (item.type === "bytes") sink.bytes(item.direction, Buffer.from(item.hex, "hex"), item.time, item.id);
      else if (item.type === "missed") sink.gap(item.count);
      else if (item.type === "link") noteUnplug();
    };
    await connection.ask({ type: "subscribe", feed: "tap" });
    return attachedTo(connection, port, options.port, noteUnplug);
  };
  const { finished } = await follow(io, signal, attach, () => sink.gap(0));
  return {
    finished,
    readyMessage: `Listening to what dspi commands send to ${options.port ?? "the device"}.`,
  };
}
