// A poor link on loopback.
import { connect, createServer, type Socket } from "node:net";
import { LOOPBACK, listen } from "./daemon.ts";

export interface Link {
  roundTripMs?: number;
  /** Shared by all connections, in each direction. */
  bitsPerSecond?: number;
}

const PACKET_BYTES = 16 * 1024;
/** How far ahead of the link a sender may get, as in a router's queue. */
const QUEUE_MS = 50;

/** Relays a loopback port. A new connection waits one round trip more, as for its handshake. */
export async function startRelay(target: number, { roundTripMs = 0, bitsPerSecond = Infinity }: Link = {}) {
  const sockets = new Set<Socket>();
  const totals = { connections: 0, up: 0, down: 0 };
  const freeAt = { up: 0, down: 0 };
  let isFrozen = false;

  function carry(from: Socket, to: Socket, way: "up" | "down", opensAt: number): void {
    const inFlight: { dueAt: number; deliver(): void }[] = [];
    const deliverDue = () => {
      while (inFlight[0]?.dueAt <= performance.now()) inFlight.shift()?.deliver();
      if (inFlight[0]) setTimeout(deliverDue, inFlight[0].dueAt - performance.now());
    };
    const send = (bytes: number, deliver: () => void) => {
      const now = performance.now();
      freeAt[way] = Math.max(freeAt[way], now) + (bytes * 8000) / bitsPerSecond;
      const dueAt = Math.max(freeAt[way], opensAt) + roundTripMs / 2;
      if (inFlight.push({ dueAt, deliver: () => isFrozen || deliver() }) === 1) deliverDue();
    };
    from.on("data", (chunk: Buffer) => {
      totals[way] += chunk.length;
      for (let at = 0; at < chunk.length; at += PACKET_BYTES) {
        const packet = chunk.subarray(at, at + PACKET_BYTES);
        send(packet.length, () => to.write(packet));
      }
      const aheadMs = freeAt[way] - performance.now() - QUEUE_MS;
      if (aheadMs <= 0) return;
      from.pause();
      setTimeout(() => from.resume(), aheadMs);
    });
    from.on("end", () => send(0, () => to.end()));
    from.on("error", () => send(0, () => to.destroy()));
    from.on("close", () => sockets.delete(from));
    sockets.add(from);
  }

  const server = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
    const upstream = connect({ port: target, host: LOOPBACK, allowHalfOpen: true, noDelay: true });
    totals.connections++;
    carry(client, upstream, "up", performance.now() + roundTripMs);
    carry(upstream, client, "down", 0);
  });
  const cut = () => {
    for (const socket of sockets) socket.destroy();
  };
  return {
    port: await listen(server),
    totals,
    /** Breaks every open connection. */
    cut,
    /** From now on nothing arrives, and nothing says so. */
    freeze() {
      isFrozen = true;
    },
    stop() {
      server.close();
      cut();
    },
  };
}
