// A poor link on loopback.
import { connect, createServer, type Socket } from "node:net";
import { LOOPBACK, listen } from "./daemon.ts";

export interface Link {
  roundTripMs?: number;
  /** Shared by all connections, in each direction. */
  bitsPerSecond?: number;
  /** How far ahead of the link a sender may get. A router's queue is short; a tunnel or proxy may take everything. */
  queueMs?: number;
}

/** How a link goes away: in a `fade` connections survive and go on, and in a `drop` they break. */
export type Outage = "fade" | "drop";

/** Relays a loopback port. A new connection waits one round trip more, as for its handshake. */
export async function startRelay(
  target: number,
  { roundTripMs = 0, bitsPerSecond = Infinity, queueMs = 50 }: Link = {},
) {
  const sockets = new Set<Socket>();
  const totals = { connections: 0, up: 0, down: 0 };
  const freeAt = { up: 0, down: 0 };
  // Small enough that connections take turns on a slow link.
  const packetBytes = Math.round(Math.min(Math.max(bitsPerSecond / 1600, 1460), 65_536));
  let isFrozen = false;
  let isDown = false;
  /** The link's own clock stands still during a fade. */
  const clock = { stoppedAt: undefined as number | undefined, lostMs: 0 };
  const linkTime = () => (clock.stoppedAt ?? performance.now()) - clock.lostMs;
  const wakers = new Set<() => void>();
  function at(time: number, action: () => void): void {
    const check = () => {
      wakers.delete(check);
      if (clock.stoppedAt !== undefined) wakers.add(check);
      else if (linkTime() >= time) action();
      else setTimeout(check, time - linkTime()).unref();
    };
    check();
  }

  function carry(from: Socket, to: Socket, way: "up" | "down", opensAt: number): void {
    const inFlight: { dueAt: number; deliver(): void }[] = [];
    const deliverNext = () =>
      at(inFlight[0].dueAt, () => {
        while (inFlight[0]?.dueAt <= linkTime()) inFlight.shift()?.deliver();
        if (inFlight[0]) deliverNext();
      });
    const send = (bytes: number, deliver: () => void) => {
      freeAt[way] = Math.max(freeAt[way], linkTime()) + (bytes * 8000) / bitsPerSecond;
      const dueAt = Math.max(freeAt[way], opensAt) + roundTripMs / 2;
      if (inFlight.push({ dueAt, deliver: () => isFrozen || to.destroyed || deliver() }) === 1) deliverNext();
    };
    from.on("data", (chunk: Buffer) => {
      let offset = 0;
      let isAhead = false;
      for (; offset < chunk.length && !isAhead; offset += packetBytes) {
        const packet = chunk.subarray(offset, offset + packetBytes);
        totals[way] += packet.length;
        send(packet.length, () => to.write(packet));
        isAhead = freeAt[way] - linkTime() > queueMs;
      }
      if (!isAhead) return;
      from.pause();
      if (offset < chunk.length) from.unshift(chunk.subarray(offset));
      at(freeAt[way] - queueMs, () => setImmediate(() => from.resume()));
    });
    from.on("end", () => send(0, () => to.end()));
    from.on("error", () => send(0, () => to.destroy()));
    from.on("close", () => sockets.delete(from));
    sockets.add(from);
  }

  const server = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
    if (isDown) return void client.resetAndDestroy();
    const upstream = connect({ port: target, host: LOOPBACK, allowHalfOpen: true, noDelay: true });
    totals.connections++;
    carry(client, upstream, "up", linkTime() + roundTripMs);
    carry(upstream, client, "down", 0);
  });
  const cut = () => {
    for (const socket of sockets) socket.destroy();
    freeAt.up = freeAt.down = 0;
  };
  let nextChange: NodeJS.Timeout | undefined;
  function goDown(outage: Outage): void {
    if (outage === "fade") clock.stoppedAt ??= performance.now();
    else {
      isDown = true;
      cut();
    }
  }
  function comeBack(): void {
    isDown = false;
    clock.lostMs += performance.now() - (clock.stoppedAt ?? performance.now());
    clock.stoppedAt = undefined;
    for (const wake of [...wakers]) wake();
  }
  return {
    port: await listen(server),
    totals,
    /** Breaks every open connection. */
    cut,
    goDown,
    comeBack,
    /** From now on the link is up for `upMs` and away for `downMs`, in turn. */
    flap(upMs: number, downMs: number, outage: Outage): void {
      const up = () => {
        comeBack();
        nextChange = setTimeout(down, upMs);
      };
      const down = () => {
        goDown(outage);
        nextChange = setTimeout(up, downMs);
      };
      up();
    },
    /** From now on nothing arrives, and nothing says so. */
    freeze() {
      isFrozen = true;
    },
    stop() {
      clearTimeout(nextChange);
      server.close();
      cut();
    },
  };
}
