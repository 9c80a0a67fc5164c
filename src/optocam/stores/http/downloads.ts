// Reading files over HTTP, where a login page also comes with a 200.
import type { IncomingHttpHeaders } from "node:http";
import type { Receiver } from "../remote/store.ts";
import type { Transfer } from "../store.ts";
import { notFromStore } from "./faults.ts";
import type { HttpRequest } from "./messages.ts";

export type GetOptions = Pick<HttpRequest, "sink" | "headers">;

interface FileServer {
  label: string;
  /** False if there is no such file. */
  get(key: string, options: GetOptions, transfer: Transfer): Promise<boolean>;
  /** A file's size from an answer in the protocol's own XML, which no login page gives. */
  listedSize(key: string, transfer: Transfer): Promise<number | undefined>;
}

const looksLikeFile = (headers: IncomingHttpHeaders) =>
  Boolean(headers.etag ?? headers["last-modified"]) && !/html/i.test(headers["content-type"] ?? "");

/** An answer that may be a login page counts only if the store lists a file of its size. */
export async function checkIsFile(
  server: FileServer,
  key: string,
  headers: IncomingHttpHeaders,
  size: number,
  transfer: Transfer,
): Promise<void> {
  if (!looksLikeFile(headers) && (await server.listedSize(key, transfer)) !== size)
    throw notFromStore(server.label, key);
}

export async function download(server: FileServer, key: string, receiver: Receiver, transfer: Transfer) {
  let headers: IncomingHttpHeaders = {};
  let bytes = 0;
  const sink: HttpRequest["sink"] = (given) => {
    headers = given;
    const length = given["content-length"];
    const take = receiver(length === undefined ? undefined : Number(length));
    if (!take) return undefined;
    return (chunk) => {
      bytes += chunk.length;
      return take(chunk);
    };
  };
  if (!(await server.get(key, { sink }, transfer))) return false;
  await checkIsFile(server, key, headers, Number(headers["content-length"] ?? bytes), transfer);
  return true;
}

export async function readsFirstByte(server: FileServer, key: string, transfer: Transfer): Promise<boolean> {
  let isFile = false;
  const sink: HttpRequest["sink"] = (headers) => {
    isFile = looksLikeFile(headers) || headers["content-range"] !== undefined;
    return () => {};
  };
  if (!(await server.get(key, { sink, headers: { range: "bytes=0-0" } }, transfer))) return false;
  return isFile || (await server.listedSize(key, transfer)) !== undefined;
}
