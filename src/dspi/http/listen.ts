import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { createServer, type IncomingMessage, type RequestListener, type Server } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import type { ListenAddress } from "../../cli/values.ts";
import { errorCode } from "../../core/errno.ts";
import { Failure } from "../../core/failure.ts";

/** Beyond Node's default of 511, callers that connect together would wait a second for TCP to try again. */
const BACKLOG = 4096;

const cannotListen = ({ host, port }: ListenAddress, error: unknown) =>
  new Failure(
    errorCode(error) === "EADDRINUSE" ? "busy" : "invalid",
    `Cannot listen on ${host}:${port} (${errorCode(error)}).`,
    {
      hint: "Choose another --listen.",
    },
  );

/** `localhost` is two addresses on most machines, and clients differ in which they try. */
export async function addressesOf(where: ListenAddress): Promise<string[]> {
  const found = await lookup(where.host, { all: true }).catch((error) =>
    Promise.reject(cannotListen(where, error)),
  );
  return [...new Set(found.map(({ address }) => address))];
}

export interface HttpListener {
  port: number;
  /** Takes no more requests, and resolves when those that have begun are answered. */
  close(): Promise<void>;
}

export async function listen(
  where: ListenAddress,
  addresses: string[],
  handle: RequestListener,
): Promise<HttpListener> {
  const servers: Server[] = [];
  let { port } = where;
  let isClosing = false;
  let lastError: unknown;
  const sockets = new Set<Socket>();
  const unanswered = new Set<IncomingMessage>();
  // Node's own closeIdleConnections would wait for ever on a caller that sends nothing, or half a request.
  const dropIdle = () => {
    const busy = new Set([...unanswered].filter(({ complete }) => complete).map(({ socket }) => socket));
    for (const socket of sockets) if (!busy.has(socket)) socket.destroy();
  };
  for (const host of addresses) {
    const server = createServer(handle)
      .on("connection", (socket) => sockets.add(socket.once("close", () => sockets.delete(socket))))
      .on("request", (request, response) => {
        unanswered.add(request);
        response.once("close", () => unanswered.delete(request) && isClosing && dropIdle());
      });
    try {
      await once(server.listen({ host, port, backlog: BACKLOG }), "listening");
      port = (server.address() as AddressInfo).port;
      servers.push(server);
    } catch (error) {
      lastError = error;
      // A name can have an IPv6 address on a machine with IPv6 switched off.
      if (errorCode(error) !== "EADDRNOTAVAIL" && errorCode(error) !== "EAFNOSUPPORT")
        throw cannotListen(where, error);
    }
  }
  if (servers.length === 0) throw cannotListen(where, lastError);
  return {
    port,
    async close() {
      isClosing = true;
      const closed = servers.map((server) => once(server.close(), "close"));
      dropIdle();
      await Promise.all(closed);
    },
  };
}
