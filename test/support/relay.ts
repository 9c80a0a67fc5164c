// A poor link on loopback.
import { connect, createServer, type Socket } from "node:net";
import { LOOPBACK, listen } from "./daemon.ts";

export interface Link {
  roundTripMs?: number;
  /** Shared by all connections, in each direction. */
  bitsPerSecond?: number;
}

/** How far ahead of the link a sender may get, as in a router's queue. */
const QUEUE_MS = 50;

/** Relays a loopback port. A new connection waits one round trip more, as for its handshake. */
export async function startRelay(target: number, { roundTripMs = 0, bitsPerSecond = Infinity }: Link = {}) {
  const sockets = new Set<Socket>();
  const totals = { connections: 0, up: 0, down: 0 };
  const freeAt = { up: 0, down: 0 };
  // Small enough that connections take turns on a slow link.
  const packetBytes = Math.round(Math.min(Math.max(bitsPerSecond / 1600, 1460), 65_536));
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
      let at = 0;
      let aheadMs = 0;
      for (; at < chunk.length && aheadMs <= 0; at += packetBytes) {
        const packet = chunk.subarray(at, at + packetBytes);
        totals[way] += packet.length;
        send(packet.length, () => to.write(packet));
        aheadMs = freeAt[way] - performance.now() - QUEUE_MS;
      }
      if (aheadMs <= 0) return;
      from.pause();
      if (at < chunk.length) from.unshift(chunk.subarray(at));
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
