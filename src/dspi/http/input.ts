// From an HTTP request to the checked input of its route.
import type { IncomingMessage } from "node:http";
import type { Context } from "hono";
import * as v from "valibot";
import { Failure, messageOf } from "../../core/failure.ts";
import type { Route } from "./routes.ts";

/** The first has room for every setting of the larger chip. */
const longestBody = ({ takes }: Route) => (takes.body ? 64 * 1024 : 1024);

const badRequest = (message: string, hint = "/openapi.json describes every route.") =>
  new Failure("invalid", message, { hint, fields: { reason: "bad_request" } });

const tooLarge = (limit: number) =>
  new Failure("invalid", `The body of this request has at most ${limit} bytes.`, {
    fields: { reason: "too_large" },
  });

/** Reads Node's own request. Hono's `bodyLimit` first builds a web stream, which is slow. */
const textOf = (incoming: IncomingMessage, limit: number) =>
  new Promise<string>((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    incoming.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size <= limit) chunks.push(chunk);
      else reject(tooLarge(limit));
    });
    incoming.on("end", () => resolve(Buffer.concat(chunks).toString())).on("error", reject);
  });

function checked(schema: v.GenericSchema | undefined, given: unknown, whole: string): unknown {
  if (!schema) return undefined;
  const { success, output, issues } = v.safeParse(schema, given, { abortEarly: true });
  if (success) return output;
  throw badRequest(`${v.getDotPath(issues[0]) ?? whole} ${issues[0].message}.`);
}

async function bodyOf(incoming: IncomingMessage, route: Route): Promise<unknown> {
  if (route.method === "get") return undefined;
  const text = await textOf(incoming, longestBody(route));
  if (!route.takes.body) {
    // Some clients cannot send a PUT or POST without an empty object.
    if (/^\s*(\{\s*\})?\s*$/.test(text)) return undefined;
    throw badRequest("This request takes no body.", "Preset files go in the server's presets folder.");
  }
  try {
    return JSON.parse(text);
  } catch (error) {
    throw badRequest(`The body is not JSON: ${messageOf(error)}.`);
  }
}

export async function inputOf(context: Context, route: Route): Promise<unknown> {
  const { path, query, body } = route.takes;
  // A repeated parameter stays a list, which no schema takes.
  const given = Object.entries(context.req.queries()).map(([key, all]) => [
    key,
    all.length > 1 ? all : all[0],
  ]);
  const parts = {
    path: checked(path, context.req.param(), "The path"),
    query: checked(query, Object.fromEntries(given), "The query"),
    body: checked(body, await bodyOf(context.env.incoming, route), "The body"),
  };
  return route.input?.(parts as never);
}
