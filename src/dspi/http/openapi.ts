// The OpenAPI description, made from the table of routes and their schemas.
import { toJsonSchema } from "@valibot/to-json-schema";
import type { GenericSchema } from "valibot";
import { VERSION } from "../../core/version.ts";
import { REQUEST_ID_RULE } from "../owner/request-id.ts";
import { LONGEST_KEY } from "./idempotency.ts";
import { ROUTES, type Route } from "./routes.ts";
import { ANSWERS } from "./schemas.ts";

function jsonSchema(schema: GenericSchema) {
  const { $schema: _, ...rest } = toJsonSchema(schema, { target: "draft-2020-12" });
  return rest;
}

const json = (schema: object) => ({ "application/json": { schema } });
const answer = (name: keyof typeof ANSWERS) => json({ $ref: `#/components/schemas/${name}` });

const FAILURE = {
  description:
    "Any other outcome than `ok`. Only `uncertain` and `failed` mean that the device may have changed.",
  content: answer("Failure"),
};
const REQUEST_ID = {
  name: "X-Request-Id",
  in: "header",
  description: `Echoed, and shown by \`dspi trace\`. ${REQUEST_ID_RULE}`,
  schema: { type: "string" },
};
const IDEMPOTENCY_KEY = {
  name: "Idempotency-Key",
  in: "header",
  description: "A request that repeats a key gets the first answer, and changes nothing.",
  schema: { type: "string", maxLength: LONGEST_KEY },
};

function operationOf({ id, method, summary, takes, answer: name }: Route) {
  const parameters = (["path", "query"] as const).flatMap((place) =>
    Object.entries(takes[place]?.entries ?? {}).map(([key, entry]) => {
      const { description, ...schema } = jsonSchema(entry as GenericSchema);
      return { name: key, in: place, required: entry.type !== "optional", description, schema };
    }),
  );
  return {
    operationId: id,
    summary,
    parameters: [...parameters, REQUEST_ID, ...(method === "get" ? [] : [IDEMPOTENCY_KEY])],
    ...(takes.body && { requestBody: { required: true, content: json(jsonSchema(takes.body)) } }),
    responses: { 200: { description: "Done.", content: answer(name) }, default: FAILURE },
  };
}

/** A route whose answer is not a call's JSON. */
const plainGet = (
  operationId: string,
  summary: string,
  type: string,
  schema: object = { type: "string" },
) => ({
  get: {
    operationId,
    summary,
    responses: { 200: { description: summary, content: { [type]: { schema } } }, default: FAILURE },
  },
});

export function openApiDescription(needsToken: boolean) {
  const paths: Record<string, object> = {};
  for (const route of ROUTES) {
    const path = route.path.replace(/:(\w+)/g, "{$1}");
    paths[path] = { ...paths[path], [route.method]: operationOf(route) };
  }
  return {
    openapi: "3.1.0",
    info: { title: "dspi serve", version: VERSION, description: "Control a WeebLabs DSPi audio processor." },
    servers: [{ url: "/" }],
    security: needsToken ? [{ token: [] }] : [],
    paths: {
      ...paths,
      "/api/events": plainGet(
        "followEvents",
        "Server-sent events with JSON data: link, settings, preset, stale and notification",
        "text/event-stream",
      ),
      "/metrics": plainGet("getMetrics", "Metrics for Prometheus", "text/plain"),
      "/openapi.json": plainGet("getDescription", "This description", "application/json", { type: "object" }),
    },
    components: {
      schemas: Object.fromEntries(
        Object.entries(ANSWERS).map(([name, schema]) => [name, jsonSchema(schema)]),
      ),
      securitySchemes: { token: { type: "http", scheme: "bearer", description: "The server's DSPI_TOKEN." } },
    },
  };
}
