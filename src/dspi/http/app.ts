import { type Context, Hono, type MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import { Failure, type FailureReason, type Outcome } from "../../core/failure.ts";
import { apply } from "../library/operations/apply.ts";
import { status } from "../library/operations/readings.ts";
import { presets } from "../library/operations/slots.ts";
import { type RequestContext, type RequestFields, runRequest } from "../library/request.ts";
import type { OwnerClient } from "../owner/client/client.ts";
import { isRequestId, newRequestId } from "../owner/request-id.ts";
import type { OwnerStatus } from "../owner/server/owner.ts";
import { normalisedName } from "../protocol/chips.ts";
import { IdempotencyKeys } from "./idempotency.ts";
import { Metrics } from "./metrics.ts";
import { repeatingDropped } from "./repeat.ts";

const LONGEST_BODY = 1024;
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
type Env = { Variables: { id: string } };

export interface AppOptions {
  client: OwnerClient;
  presetsFolder: string | undefined;
  guards: MiddlewareHandler[];
  onTrace?: ((line: string) => void) | undefined;
}

function send(context: Context, answer: Answer): Response {
  const status = BY_REASON[answer.reason ?? ""] ?? BY_OUTCOME[answer.outcome];
  if (status === 429 || status === 503) context.header("Retry-After", RETRY_AFTER_SECONDS);
  return context.json(answer, status);
}

const refusal = (reason: FailureReason, message: string, hint?: string) =>
  new Failure("invalid", message, { hint, fields: { reason } });
const noBody = (reason: FailureReason) =>
  refusal(reason, "This request takes no body.", "Put preset files in the server's presets folder.");

function wantsVolumes(context: Context): boolean {
  const given = context.req.queries("volumes") ?? ["0"];
  if (given.length === 1 && /^(1|true|0|false)$/.test(given[0] as string))
    return /1|true/.test(given[0] as string);
  throw refusal(
    "bad_request",
    "volumes must be 1, true, 0 or false, and be given once.",
    "?volumes=1 applies the preset's own volumes.",
  );
}

type Work = (request: RequestContext) => Promise<object>;

export function createApp({ client, presetsFolder, guards, onTrace }: AppOptions): Hono<Env> {
  const metrics = new Metrics();
  const keys = new IdempotencyKeys<Answer>();

  /** Does one request's work on the device, and gives its answer whatever the outcome. */
  async function answer(
    context: Context<Env>,
    route: string,
    signal: AbortSignal,
    work: Work,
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
        work({ ...request, run: repeatingDropped(request.run) }).catch((error) =>
          Promise.reject(Failure.from(error)),
        ),
    ).then(
      (fields) => ({ outcome: "ok" as const, ...fields }),
      (failure: Failure) => ({ ...failure.toJSON(), ms: (failure.fields as RequestFields).ms }),
    );
    metrics.answered(route, result.outcome, result.ms);
    return result;
  }

  const app = new Hono<Env>();
  const get = (route: string, work: Work) =>
    app.get(route, async (context) =>
      send(context, await answer(context, route, context.req.raw.signal, work)),
    );

  app.use(async (context, next) => {
    const given = context.req.header("x-request-id") ?? "";
    context.set("id", isRequestId(given) ? given : newRequestId());
    context.header("X-Request-Id", context.get("id"));
    await next();
  });
  for (const guard of guards) app.use(guard);

  app.put(
    "/api/presets/:name",
    bodyLimit({ maxSize: LONGEST_BODY, onError: (context) => send(context, noBody("too_large").toJSON()) }),
    async (context) => {
      // Some clients cannot send a PUT without an empty object.
      if (!/^\s*(\{\s*\})?\s*$/.test(await context.req.text())) throw noBody("bad_request");
      const name = context.req.param("name");
      const volumes = wantsVolumes(context);
      const key = context.req.header("idempotency-key");
      const hungUp = context.req.raw.signal;
      const applyOnce = (signal: AbortSignal) =>
        answer(context, "/api/presets/:name", signal, (request) =>
          apply(request, name, { namesOnly: true, volumes }),
        );
      return send(
        context,
        await (key
          ? keys.once(
              key,
              `"${normalisedName(name)}"${volumes ? " with its volumes" : ""}`,
              hungUp,
              applyOnce,
            )
          : applyOnce(hungUp)),
      );
    },
  );
  get("/api/presets", async (request) => {
    const { files, ...slots } = await presets(request);
    // The server's paths are not for its callers to see.
    return { ...slots, files: files.map(({ name }) => name) };
  });
  get("/api/status", status);
  get("/healthz", ({ run }) => run("readNameBytes", { index: 0, length: 1 }).then(() => ({})));
  app.get("/metrics", async (context) => {
    const owner = await client
      .connect()
      .then((connection) => connection.ask<OwnerStatus>({ type: "status" }))
      .catch(() => undefined);
    return context.body(await metrics.text(owner), 200, { "Content-Type": metrics.contentType });
  });

  const routes = "There are PUT /api/presets/:name and GET /api/presets, /api/status, /healthz and /metrics.";
  app.notFound((context) => send(context, refusal("not_found", "No such route.", routes).toJSON()));
  app.onError((error, context) => {
    if (!("getResponse" in error)) return send(context, Failure.from(error).toJSON());
    const response = error.getResponse();
    return context.newResponse(response.body, response);
  });
  return app;
}
