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

export type ProxiedRequest = Message & { method: string; path: string };
export type ProxiedReply = Partial<Message> & { status: number };

/** Answers a request, with the real server's help or without. Giving nothing breaks the connection. */
export type Interceptor = (
  asked: ProxiedRequest,
  forward: (asked: ProxiedRequest) => Promise<ProxiedReply>,
) => Promise<ProxiedReply | undefined> | ProxiedReply | undefined;

export const passOn: Interceptor = (asked, forward) => forward(asked);

export async function startFaultProxy(target: number, intercept = passOn, tls?: ServerOptions) {
  async function forward({
    method,
    path,
    headers: { expect: _, ...headers },
    body,
  }: ProxiedRequest): Promise<ProxiedReply> {
    const sized = { ...headers, ...(headers["content-length"] && { "content-length": body.length }) };
    const outgoing = request({ host: LOOPBACK, port: target, method, path, headers: sized, agent: false });
    const [reply] = await once(outgoing.end(body), "response");
    const { connection: __, ...kept } = reply.headers;
    return { status: reply.statusCode, headers: kept, body: await buffer(reply) };
  }
  async function serve(incoming: IncomingMessage, response: ServerResponse) {
    const { method = "", url: path = "", headers } = incoming;
    const asked = { method, path, headers, body: await buffer(incoming) };
    proxy.seen.push({ method, path, headers, at: Date.now(), from: incoming.socket.remotePort });
    const answer = await proxy.intercept(asked, forward);
    if (answer) response.writeHead(answer.status, answer.headers).end(answer.body);
    else response.destroy();
  }
  const server = tls ? createTlsServer(tls) : createServer();
  server.on("request", (incoming, response) => serve(incoming, response).catch(() => response.destroy()));
  const proxy = {
    port: await listen(server),
    intercept,
    seen: [] as (Omit<ProxiedRequest, "body"> & { at: number; from?: number })[],
    stop() {
      server.close();
      server.closeAllConnections();
    },
  };
  return proxy;
}
