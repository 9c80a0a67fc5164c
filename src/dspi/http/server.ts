import { getRequestListener } from "@hono/node-server";
import type { ListenAddress } from "../../cli/values.ts";
import { Failure } from "../../core/failure.ts";
import { type ClientSettings, OwnerClient } from "../owner/client/client.ts";
import { type AppOptions, createApp } from "./app.ts";
import { followDevice } from "./device-events.ts";
import { EventStreams } from "./event-streams.ts";
import { isLoopback, onlyLocalPages, onlyWithToken } from "./guards.ts";
import { addressesOf, type HttpListener, listen } from "./listen.ts";

const TOKEN = /^[\w.~+/-]+=*$/;

export async function startServer(
  where: ListenAddress,
  token: string | undefined,
  settings: ClientSettings,
  options: Pick<AppOptions, "presetsFolder" | "onTrace">,
): Promise<HttpListener> {
  const addresses = await addressesOf(where);
  const isLocal = addresses.every(isLoopback);
  const hint = "Put DSPI_TOKEN=<output of 'openssl rand -hex 24'> in ~/.config/dspi/env.";
  if (token === undefined && !isLocal)
    throw new Failure("invalid", `Listening on ${where.host} needs a bearer token.`, { hint });
  if (token !== undefined && !TOKEN.test(token))
    throw new Failure("invalid", "DSPI_TOKEN has characters that a bearer token cannot.", { hint });
  const guards = [...(isLocal ? [onlyLocalPages(where.host)] : []), ...(token ? [onlyWithToken(token)] : [])];
  const client = new OwnerClient(settings);
  const events = new EventStreams((send, signal) => void followDevice(settings, send, signal));
  const app = createApp({ ...options, client, events, guards, needsToken: token !== undefined });
  const listener = await listen(where, addresses, getRequestListener(app.fetch));
  return {
    port: listener.port,
    close() {
      events.close();
      return listener.close();
    },
  };
}
