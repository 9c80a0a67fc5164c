// A link from the camera to Redis or to a remote store.
import { createServer as createHttpServer } from "node:http";
import { connect, createServer, type Socket } from "node:net";
import type { Sandbox } from "../../support/sandbox.ts";

type Address = { path: string } | { host: string; port: number };

export interface HeldRequest {
  request: string;
  release(): void;
}

export class LinkProxy {
  /** `losingReplies` delivers a request and drops the connection in place of its reply. `portal` answers itself. */
  state: "up" | "down" | "losingReplies" | "portal" = "up";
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
  private interceptor: { pattern: RegExp; onMatch(held: HeldRequest): void } | undefined;

  constructor(box: Sandbox, from: Address, to: Address) {
    const server = createServer((client) => {
      if (this.state !== "portal") return this.forward(client, connect(to));
      this.sockets.add(client.on("close", () => this.sockets.delete(client)));
      this.portal.emit("connection", client);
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
  hold(pattern: RegExp, withinMs: number): Promise<HeldRequest | undefined> {
    return new Promise((resolve) => {
      const onMatch = (held?: HeldRequest) => {
        clearTimeout(timer);
        this.interceptor = undefined;
        resolve(held);
      };
      const timer = setTimeout(onMatch, withinMs);
      this.interceptor = { pattern, onMatch };
    });
  }

  private forward(client: Socket, upstream: Socket): void {
    const drop = () => {
      client.destroy();
      upstream.end();
    };
    for (const socket of [client, upstream]) {
      this.sockets.add(socket);
      socket.on("error", drop).on("close", () => this.sockets.delete(socket) && drop());
    }
    if (this.state === "down") drop();
    upstream.on("data", (reply) => (this.state === "losingReplies" ? drop() : client.write(reply)));
    client.on("data", (request) => {
      if (request.toString("latin1", 0, 4) === "PUT ") this.lastPutAt = Date.now();
      if (!this.interceptor?.pattern.test(request.toString())) return void upstream.write(request);
      client.pause();
      const release = () => upstream.write(request, () => client.resume());
      this.interceptor.onMatch({ request: request.toString(), release });
    });
  }
}
