import { getRequestListener } from "@hono/node-server";
import type { ListenAddress } from "../../cli/values.ts";
import { Failure } from "../../core/failure.ts";
import { type AppOptions, createApp } from "./app.ts";
import { isLoopback, onlyLocalPages, onlyWithToken } from "./guards.ts";
import { addressesOf, type HttpListener, listen } from "./listen.ts";

const TOKEN = /^[\w.~+/-]+=*$/;

export async function startServer(
  where: ListenAddress,
  token: string | undefined,
  options: Omit<AppOptions, "guards">,
): Promise<HttpListener> {
  const addresses = await addressesOf(where);
  const isLocal = addresses.every(isLoopback);
  const hint = "Put DSPI_TOKEN=<output of 'openssl rand -hex 24'> in ~/.config/dspi/env.";
  if (token === undefined && !isLocal)
    throw new Failure("invalid", `Listening on ${where.host} needs a bearer token.`, { hint });
  if (token !== undefined && !TOKEN.test(token))
    throw new Failure("invalid", "DSPI_TOKEN has characters that a bearer token cannot.", { hint });
  const guards = [...(isLocal ? [onlyLocalPages(where.host)] : []), ...(token ? [onlyWithToken(token)] : [])];
  return listen(where, addresses, getRequestListener(createApp({ ...options, guards }).fetch));
}
