// Whose fault a failed request is.
import { errorCode } from "../../../core/errno.ts";
import { messageOf } from "../../../core/failure.ts";
import { NOTHING_LOST, NotFromStore, PhotoRefused, StoreFault } from "../store.ts";
import type { HttpReply } from "./messages.ts";

export function linkFault(label: string, error: unknown, wasSending: boolean): StoreFault {
  const code = errorCode(error) ?? "";
  const hints: [RegExp, string][] = [
    [/NOT_YET_VALID|HAS_EXPIRED/, `Check the certificate, and this clock: ${new Date().toISOString()}.`],
    [/ALTNAME/, "Reach the store by a name that its certificate lists."],
    [
      /CERT|SIGNATURE|ISSUER/,
      "If the store has a certificate of your own, set OPTOCAM_TO_CA to its CA's file.",
    ],
    [/EPROTO|ERR_SSL|HPE_/, "Check whether that port speaks http:// or https://."],
  ];
  const hint = hints.find(([pattern]) => pattern.test(code))?.[1];
  const reason = (code === "EPROTO" ? "TLS failed" : messageOf(error).trim()) || code;
  return new StoreFault(`Cannot reach the store ${label}: ${reason}`, {
    hint: hint ?? `Check the link and the address. ${NOTHING_LOST}`,
    isLinkFault: !hint,
    maybePhoto: wasSending && !hint,
    cause: error,
  });
}

export const notFromStore = (label: string, expected: string) =>
  new NotFromStore(`The store ${label} gave something other than ${expected}.`, {
    hint: `Check the address, and that no login page, such as a hotel Wi-Fi's, stands in the way. ${NOTHING_LOST}`,
  });

/** A date is measured against the server's own, since a camera's clock may be days out. */
export function retryAfterMs({ headers }: Pick<HttpReply, "headers">): number | undefined {
  const text = headers["retry-after"]?.trim() ?? "";
  const now = Date.parse(headers.date ?? "") || Date.now();
  const ms = /^\d+$/.test(text) ? Number(text) * 1000 : Date.parse(text) - now;
  return ms > 0 ? ms : undefined;
}

export interface FaultContext {
  /** What was asked, such as `PUT cam/a.jpg`. */
  what: string;
  /** The server's own name for the error. */
  detail?: string | undefined;
  /** The server's own words. */
  explanation?: string | undefined;
  isLasting?: boolean | undefined;
  hint?: string | undefined;
  /** Overrules the status. */
  blame?: "store" | "photo" | "either" | undefined;
}

const STATUS_HINTS: Record<number, string> = {
  413: "Raise the server's limit on uploads: client_max_body_size in nginx, LimitRequestBody in Apache.",
  429: `The store is busy. ${NOTHING_LOST}`,
  500: `Check the store's free space, and its log. ${NOTHING_LOST}`,
  503: `The store is busy or down. ${NOTHING_LOST}`,
  511: `This network wants a login in a browser first. ${NOTHING_LOST}`,
  507: `Free some space in the store, or raise its quota. ${NOTHING_LOST}`,
};

/** What servers answer to a file name that they cannot hold, besides 500. */
const NAME_STATUSES = [400, 403, 404, 405, 409, 414, 415, 422];

function blameFor(status: number): FaultContext["blame"] {
  if (status < 400 || [401, 407, 408, 423, 429, 501, 503, 507, 511].includes(status)) return "store";
  return status >= 500 ? "either" : "photo";
}

/** Redirects are never followed, so credentials go only where the user sent them. */
function redirectHint({ status, headers }: HttpReply): string | undefined {
  if (status < 300 || status >= 400) return undefined;
  const target = headers.location?.replace(/[?#].*/, "").replace(/\/\/[^/]*@/, "//");
  return `It redirects to ${target?.slice(0, 200) ?? "another place"}. If you trust that, use the store's address there.`;
}

export function replyFault(
  label: string,
  reply: HttpReply,
  { what, detail, explanation, ...context }: FaultContext,
) {
  const { status, statusText } = reply;
  const said = explanation ? `: ${explanation.slice(0, 300).replace(/[.\s]+$/, "")}` : "";
  const message = `The store ${label} answered ${status} ${(detail ?? statusText).slice(0, 200)} to ${what}${said}.`;
  const hint = context.hint ?? STATUS_HINTS[status] ?? redirectHint(reply) ?? "See the server's log.";
  const wait = retryAfterMs(reply);
  const blame = wait ? "store" : (context.blame ?? blameFor(status));
  const isLimit = status === 413 || detail === "EntityTooLarge";
  if (blame === "photo") {
    const maybeName = !isLimit && NAME_STATUSES.includes(status);
    return new PhotoRefused(String(status), message, { hint, isLimit, maybeName, status });
  }
  return new StoreFault(message, {
    hint,
    status,
    isLasting: context.isLasting,
    retryAfterMs: wait,
    isFull: status === 507,
    maybePhoto: blame === "either",
    maybeName: blame === "either" && status === 500,
  });
}
