// A link from the camera to Redis or to a remote store.
import { createServer as createHttpServer } from "node:http";
import { connect, createServer, type Socket } from "node:net";
import type { Sandbox } from "../../support/sandbox.ts";

type Address = { path: string } | { host: string; port: number };

export interface Held {
  request: string;
  release(): void;
}

export class Link {
  /** `deaf` delivers requests and drops the connection in place of their replies. `portal` answers them itself. */
  state: "up" | "down" | "deaf" | "portal" = "up";
  /** When the latest upload began. */
  lastPutAt = 0;
  portalAnswers = 0;
  /** A hotel's login page, which is the answer to any request. */
  private readonly portal = createHttpServer((request, response) => {
    request.resume().on("end", () => {
      this.portalAnswers++;
      response.writeHead(200, { "content-type": "text/html", etag: '"5f3a-1c"' }).end("<html>Log in</html>");
    });
  });
  private readonly sockets = new Set<Socket>();
  private trap: { pattern: RegExp; spring(held: Held): void } | undefined;

  constructor(box: Sandbox, from: Address, to: Address) {
    const server = createServer((near) => {
      if (this.state !== "portal") return this.carry(near, connect(to));
      this.sockets.add(near.on("close", () => this.sockets.delete(near)));
      this.portal.emit("connection", near);
    }).listen(from);
    box.defer(() => {
      server.close();
      this.cut();
    });
  }

  cut(): void {
    for (const socket of this.sockets) socket.destroy();
  }

  /** Holds up the next request that matches, and all that follows it on its connection. */
  hold(pattern: RegExp, withinMs: number): Promise<Held | undefined> {
    return new Promise((resolve) => {
      const spring = (held?: Held) => {
        clearTimeout(timer);
        this.trap = undefined;
        resolve(held);
      };
      const timer = setTimeout(spring, withinMs);
      this.trap = { pattern, spring };
    });
  }

  private carry(near: Socket, far: Socket): void {
    const drop = () => {
      near.destroy();
      far.end();
    };
    for (const socket of [near, far]) {
      this.sockets.add(socket);
      socket.on("error", drop).on("close", () => this.sockets.delete(socket) && drop());
    }
    if (this.state === "down") drop();
    far.on("data", (reply) => (this.state === "deaf" ? drop() : near.write(reply)));
    near.on("data", (request) => {
      if (request.toString("latin1", 0, 4) === "PUT ") this.lastPutAt = Date.now();
      if (!this.trap?.pattern.test(request.toString())) return void far.write(request);
      near.pause();
      const release = () => far.write(request, () => near.resume());
      this.trap.spring({ request: request.toString(), release });
    });
  }
}
