import type { IncomingHttpHeaders } from "node:http";
import type { Body } from "../store.ts";

export interface HttpRequest {
  method: string;
  /** Already percent-encoded. */
  path: string;
  headers?: Record<string, string>;
  body?: Body | undefined;
  /** Called with a successful answer's headers. Returns the function that takes its body, or nothing to skip it. */
  sink?: ((headers: IncomingHttpHeaders) => ((chunk: Buffer) => unknown) | undefined) | undefined;
}

export interface HttpReply {
  ok: boolean;
  status: number;
  statusText: string;
  headers: IncomingHttpHeaders;
  /** The start of a body that went to no sink. */
  body: Buffer;
}

export const encodePath = (path: string) =>
  path
    .split("/")
    .map((part) =>
      encodeURIComponent(part).replace(
        /[!'()*]/g,
        (mark) => `%${Buffer.from(mark).toString("hex").toUpperCase()}`,
      ),
    )
    .join("/");
