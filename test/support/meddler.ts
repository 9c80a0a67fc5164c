// An HTTP proxy that makes a real server misbehave.
import { once } from "node:events";
import {
  createServer,
  type IncomingHttpHeaders,
  type IncomingMessage,
  request,
  type ServerResponse,
} from "node:http";
import { createServer as createTlsServer, type ServerOptions } from "node:https";
import { buffer } from "node:stream/consumers";
import { LOOPBACK, listen } from "./daemon.ts";

export interface Message {
  headers: IncomingHttpHeaders;
  body: Buffer;
}

export type Asked = Message & { method: string; path: string };
export type Answer = Partial<Message> & { status: number };

/** Answers a request, with the real server's help or without. Giving nothing breaks the connection. */
export type Meddling = (
  asked: Asked,
  forward: (asked: Asked) => Promise<Answer>,
) => Promise<Answer | undefined> | Answer | undefined;

export const passOn: Meddling = (asked, forward) => forward(asked);

export async function startMeddler(target: number, meddle = passOn, tls?: ServerOptions) {
  async function forward({ method, path, headers: { expect: _, ...headers }, body }: Asked): Promise<Answer> {
    const sized = { ...headers, ...(headers["content-length"] && { "content-length": body.length }) };
    const outgoing = request({ host: LOOPBACK, port: target, method, path, headers: sized, agent: false });
    const [reply] = await once(outgoing.end(body), "response");
    const { connection: __, ...kept } = reply.headers;
    return { status: reply.statusCode, headers: kept, body: await buffer(reply) };
  }
  async function serve(incoming: IncomingMessage, response: ServerResponse) {
    const { method = "", url: path = "", headers } = incoming;
    const asked = { method, path, headers, body: await buffer(incoming) };
    meddler.seen.push({ method, path, headers, at: Date.now(), from: incoming.socket.remotePort });
    const answer = await meddler.meddle(asked, forward);
    if (answer) response.writeHead(answer.status, answer.headers).end(answer.body);
    else response.destroy();
  }
  const server = tls ? createTlsServer(tls) : createServer();
  server.on("request", (incoming, response) => serve(incoming, response).catch(() => response.destroy()));
  const meddler = {
    port: await listen(server),
    meddle,
    seen: [] as (Omit<Asked, "body"> & { at: number; from?: number })[],
    stop() {
      server.close();
      server.closeAllConnections();
    },
  };
  return meddler;
}
