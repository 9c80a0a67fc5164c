// The request that applies a preset on some backend.
import { Failure } from "../../core/failure.ts";

export interface HttpRoute {
  url: URL;
  method: string;
  /** The path with its query, and the JSON body if there is one. */
  requestFor(preset: string): { path: string; body: string | undefined };
}

/** A URL's path has its braces escaped. */
const PLACEHOLDER = /(?:\{|%7B)(\w+)(?:\}|%7D)/gi;

function checkTemplates(path: string, body: string | undefined): boolean {
  const names = [...`${path} ${body ?? ""}`.matchAll(PLACEHOLDER)].map(([, name]) => name);
  const unknown = names.find((name) => name !== "preset");
  if (unknown)
    throw new Failure("invalid", `{${unknown}} stands for nothing here.`, {
      hint: "Write {preset} for the preset.",
    });
  if (body === undefined || names.length > 0) return names.length > 0;
  throw new Failure("invalid", "Neither --url nor --body says where the preset goes.", {
    hint: `Write {preset} there, as in --body '{"name": "{preset}"}'.`,
  });
}

/** An address without `{preset}` is that of a backend with our own route, `/api/presets/{preset}`. */
export function httpRoute(url: URL, method: string, body?: string): HttpRoute {
  const typed = url.pathname + url.search;
  const path = checkTemplates(typed, body)
    ? typed
    : `${url.pathname.replace(/(\/api(\/presets)?)?\/*$/, "")}/api/presets/{preset}`;
  return {
    url,
    method,
    requestFor: (preset) => ({
      path: path.replace(PLACEHOLDER, () => encodeURIComponent(preset)),
      body: body?.replace(PLACEHOLDER, () => JSON.stringify(preset).slice(1, -1)),
    }),
  };
}
