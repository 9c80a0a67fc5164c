import { once } from "node:events";
import { connect, createServer } from "node:net";
import { onTestFinished } from "vitest";
import { LOOPBACK, listen } from "../support/daemon.ts";

/** A port that refuses connections. It is the local end of an open connection, so no other server is given it. */
export async function closedPort(): Promise<number> {
  const server = createServer((peer) => peer.on("error", () => {}).resume());
  const socket = connect(await listen(server), LOOPBACK);
  onTestFinished(() => {
    socket.destroy();
    server.close();
  });
  await once(socket, "connect");
  return socket.localPort!;
}
