import type { ServerResponse } from "node:http";
import type { HttpBindings } from "@hono/node-server";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { type Context, Hono, type MiddlewareHandler } from "hono";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import { Failure, type Outcome } from "../../core/failure.ts";
import { type RequestFields, runRequest } from "../library/request.ts";
import type { OwnerClient } from "../owner/client/client.ts";
import { isRequestId, newRequestId } from "../owner/request-id.ts";
import type { OwnerStatus } from "../owner/server/owner.ts";
import type { EventStreams } from "./event-streams.ts";
import { lookAtHealth } from "./health-metrics.ts";
import { IdempotencyKeys } from "./idempotency.ts";
import { inputOf } from "./input.ts";
import { Metrics } from "./metrics.ts";
import { repeatingDropped } from "./repeat.ts";
import { meaningOf, ROUTES, type Route } from "./routes.ts";

const RETRY_AFTER_SECONDS = "1";

const BY_OUTCOME: Record<Outcome, ContentfulStatusCode> = {
  ok: 200,
  invalid: 422,
  unreachable: 503,
  failed: 502,
  timeout: 504,
  disconnected: 502,
  uncertain: 504,
  busy: 503,
  cancelled: 503,
};
const BY_REASON: Record<string, ContentfulStatusCode> = {
  bad_request: 400,
  not_found: 404,
  too_large: 413,
  queue_full: 429,
};

type Answer = { outcome: Outcome; reason?: string };
type Env = { Bindings: HttpBindings; Variables: { id: string } };

export interface AppOptions {
  client: OwnerClient;
  presetsFolder: string | undefined;
  guards: MiddlewareHandler[];
  needsToken: boolean;
  events: EventStreams;
  onTrace?: ((line: string) => void) | undefined;
}

/** Headers are read and set on Node's own objects. Hono's build a web `Headers` each time, which is slow. */
function send(context: Context<Env>, answer: Answer): Response {
  const status = BY_REASON[answer.reason ?? ""] ?? BY_OUTCOME[answer.outcome];
  if (status === 429 || status === 503) context.env.outgoing.setHeader("Retry-After", RETRY_AFTER_SECONDS);
  return new Response(JSON.stringify(answer), { status, headers: { "Content-Type": "application/json" } });
}

function whenHungUp(response: ServerResponse): AbortSignal {
  const hungUp = new AbortController();
  response.once("close", () => response.writableFinished || hungUp.abort());
  return hungUp.signal;
}

export function createApp({
  client,
  presetsFolder,
  guards,
  needsToken,
  events,
  onTrace,
}: AppOptions): Hono<Env> {
  const metrics = new Metrics();
  const keys = new IdempotencyKeys<Answer>();

  /** Does one request's work on the device, and gives its answer whatever the outcome. */
  async function answer(
    context: Context<Env>,
    route: Route,
    input: unknown,
    signal: AbortSignal,
  ): Promise<Answer> {
    const { method, path } = context.req;
    const result = await runRequest(
      client,
      {
        id: context.get("id"),
        origin: "http",
        description: { method, path },
        presetsFolder,
        signal,
        onTrace,
      },
      (request) =>
        route
          .run({ ...request, run: repeatingDropped(request.run) }, input)
          .catch((error) => Promise.reject(Failure.from(error))),
    ).then(
      (fields) => ({ outcome: "ok" as const, ...fields }),
      (failure: Failure) => ({ ...failure.toJSON(), ms: (failure.fields as RequestFields).ms }),
    );
    metrics.answered(route.method, route.path, result.outcome, result.ms);
    return result;
  }

  async function serve(context: Context<Env>, route: Route): Promise<Response> {
    const hungUp = whenHungUp(context.env.outgoing);
    const input = await inputOf(context, route);
    const key = route.method !== "get" && context.env.incoming.headers["idempotency-key"]?.toString();
    const work = (signal: AbortSignal) => answer(context, route, input, signal);
    return send(context, await (key ? keys.once(key, meaningOf(route, input), hungUp, work) : work(hungUp)));
  }

  const app = new Hono<Env>();
  app.use(async (context, next) => {
    const given = String(context.env.incoming.headers["x-request-id"] ?? "");
    context.set("id", isRequestId(given) ? given : newRequestId());
    context.env.outgoing.setHeader("X-Request-Id", context.get("id"));
    await next();
  });
  for (const guard of guards) app.use(guard);

  for (const route of ROUTES) app[route.method](route.path, (context) => serve(context, route));
  app.get("/api/events", (context) => {
    events.add(context.env.outgoing);
    return RESPONSE_ALREADY_SENT;
  });
  app.get("/openapi.json", async (context) =>
    context.json((await import("./openapi.ts")).openApiDescription(needsToken)),
  );
  app.get("/metrics", async (context) => {
    const owner = await client
      .connect()
      .then((connection) => connection.ask<OwnerStatus>({ type: "status" }))
      .catch(() => undefined);
    const text = await metrics.text({
      owner,
      health: await lookAtHealth(client, context.get("id")),
      listeners: events.count,
    });
    return context.body(text, 200, { "Content-Type": metrics.contentType });
  });

  const noRoute = new Failure("invalid", "No such route.", {
    hint: "GET /openapi.json lists them.",
    fields: { reason: "not_found" },
  });
  app.notFound((context) => send(context, noRoute.toJSON()));
  app.onError((error, context) => {
    if (!("getResponse" in error)) return send(context, Failure.from(error).toJSON());
    const response = error.getResponse();
    return context.newResponse(response.body, response);
  });
  return app;
}
