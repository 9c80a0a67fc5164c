import { BlockList, isIP } from "node:net";
import type { HttpBindings } from "@hono/node-server";
import type { MiddlewareHandler } from "hono";
import { bearerAuth } from "hono/bearer-auth";

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet("127.0.0.0", 8);
LOOPBACK.addAddress("::1", "ipv6");

export const isLoopback = (address: string) =>
  isIP(address) !== 0 && LOOPBACK.check(address, isIP(address) === 6 ? "ipv6" : "ipv4");

function namesThisMachine(url: string, ownName: string): boolean {
  const host = URL.canParse(url) ? new URL(url).hostname.replace(/^\[|\]$/g, "") : "";
  return host === "localhost" || host === ownName.toLowerCase() || isLoopback(host);
}

/** Any web page can reach loopback through its visitor's browser, but it cannot hide where it came from. */
export const onlyLocalPages =
  (ownName: string): MiddlewareHandler<{ Bindings: HttpBindings }> =>
  async (context, next) => {
    const { host, origin } = context.env.incoming.headers;
    if (
      namesThisMachine(`http://${host}`, ownName) &&
      (origin === undefined || namesThisMachine(origin, ownName))
    )
      return next();
    const hint = "Use localhost. To serve other machines, give --listen and set DSPI_TOKEN.";
    return context.json(
      { outcome: "invalid", message: "The request's Host or Origin is not this machine.", hint },
      403,
    );
  };

const refusal = {
  message: { outcome: "invalid", message: "Send the header 'Authorization: Bearer <DSPI_TOKEN>'." },
};

export const onlyWithToken = (token: string): MiddlewareHandler =>
  bearerAuth({
    token,
    noAuthenticationHeader: refusal,
    invalidAuthenticationHeader: refusal,
    invalidToken: refusal,
  });
