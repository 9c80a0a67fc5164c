// A burst at any HTTP backend.
import { once } from "node:events";
import { Agent, type IncomingMessage, request } from "node:http";
import * as https from "node:https";
import { errorCode } from "../../core/errno.ts";
import { type BadOutcome, Failure, messageOf, OUTCOMES } from "../../core/failure.ts";
import { readUpTo } from "../../core/read-start.ts";
import type { HttpRoute } from "./http-route.ts";
import { type BurstTarget, inTurn, namesPreset } from "./plan.ts";

const LONGEST_BODY = 65_536;
const BY_STATUS: Record<number, BadOutcome> = {
  400: "invalid",
  404: "invalid",
  422: "invalid",
  429: "busy",
  503: "unreachable",
  504: "timeout",
};

async function bodyOf(response: IncomingMessage): Promise<Record<string, unknown>> {
  const text = String(await readUpTo(response, LONGEST_BODY));
  try {
    return Object(JSON.parse(text));
  } catch {
    return {};
  }
}

export function httpTarget(
  { url: base, method, requestFor }: HttpRoute,
  presets: string[],
  waitMs: number,
  stop: AbortSignal,
): BurstTarget {
  const isSecure = base.protocol === "https:";
  const agent = new (isSecure ? https.Agent : Agent)({ keepAlive: true });
  stop.addEventListener("abort", () => agent.destroy());
  const token = process.env.DSPI_URL_TOKEN;

  async function call(preset: string, id: string) {
    const { path, body } = requestFor(preset);
    const headers = {
      "x-request-id": id,
      "content-length": Buffer.byteLength(body ?? ""),
      ...(body && { "content-type": "application/json" }),
      ...(token && { authorization: `Bearer ${token}` }),
    };
    try {
      const options = { method, path, agent, headers, signal: AbortSignal.timeout(waitMs) };
      const [response] = (await once(
        (isSecure ? https.request : request)(base, options).end(body),
        "response",
      )) as [IncomingMessage];
      return { response, body: await bodyOf(response) };
    } catch (error) {
      // Only a connection that was never made proves that nothing changed.
      const neverSent =
        /^(connect|getaddrinfo)$/.test((error as NodeJS.ErrnoException).syscall ?? "") ||
        errorCode(error) === "ECONNREFUSED";
      const cause = stop.aborted
        ? "no longer awaited"
        : errorCode(error) === "ABORT_ERR"
          ? `nothing within ${waitMs} ms`
          : (errorCode(error) ?? messageOf(error));
      throw new Failure(neverSent ? "unreachable" : "uncertain", `No answer from ${base.origin} (${cause}).`);
    }
  }

  return {
    asks: (turn) => inTurn(presets, turn),
    async send(turn, id) {
      const preset = inTurn(presets, turn);
      const { response, body } = await call(preset, id);
      const { statusCode = 0, headers } = response;
      const stated =
        Object.hasOwn(OUTCOMES, String(body.outcome)) && body.outcome !== "ok"
          ? (body.outcome as BadOutcome)
          : undefined;
      if (stated || statusCode >= 300) {
        throw new Failure(
          stated ?? BY_STATUS[statusCode] ?? "failed",
          `HTTP ${statusCode}: ${body.message ?? response.statusMessage}`,
        );
      }
      // A backend need not return the ID or the preset, but what it does return must match the request.
      return (
        (headers["x-request-id"] ?? id) === id && (body.preset === undefined || namesPreset(body, preset))
      );
    },
  };
}
