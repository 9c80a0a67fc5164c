import { once } from "node:events";
import type { IncomingMessage } from "node:http";

export const TIMEOUT_MS = 4000;

/** A POST of JSON or, without a body, a GET. Throws unless the answer is a success. */
export async function send(url: URL, body?: object): Promise<void> {
  const { request } = await (url.protocol === "https:" ? import("node:https") : import("node:http"));
  const post = body && { method: "POST", headers: { "content-type": "application/json" } };
  const sent = request(url, { ...post, agent: false, signal: AbortSignal.timeout(TIMEOUT_MS) });
  sent.end(body && JSON.stringify(body));
  const [response] = (await once(sent, "response")) as [IncomingMessage];
  sent.on("error", () => {}).destroy();
  if (!String(response.statusCode).startsWith("2")) throw new Error(`HTTP ${response.statusCode}`);
}
