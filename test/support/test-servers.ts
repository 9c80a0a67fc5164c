// Servers and ports that last as long as the running test.
import { once } from "node:events";
import { createServer as createHttpServer, type RequestListener } from "node:http";
import { connect, createServer } from "node:net";
import { onTestFinished } from "vitest";
import { LOOPBACK, listen, ServerGroup } from "./daemon.ts";

export function newServerGroup(): ServerGroup {
  const serverGroup = new ServerGroup();
  onTestFinished(() => serverGroup.stop());
  return serverGroup;
}

/** Starts an HTTP server on loopback, and gives its origin. */
export async function serveHttp(listener: RequestListener): Promise<string> {
  const server = createHttpServer(listener);
  onTestFinished(() => void server.close());
  return `http://${LOOPBACK}:${await listen(server)}`;
}

/** A port that refuses connections. It is the client's end of a connection of ours, so no other server is given it. */
export async function refusingPort(): Promise<number> {
  const server = createServer();
  const client = connect({ host: LOOPBACK, port: await listen(server), localAddress: LOOPBACK });
  onTestFinished(() => {
    client.destroy();
    server.close();
  });
  await once(client, "connect");
  return client.localPort!;
}
