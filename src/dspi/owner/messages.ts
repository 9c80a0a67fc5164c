// What an owner and its clients say to each other. channel.ts carries these messages.

import { type BadOutcome, Failure } from "../../core/failure.ts";
import type { JobKind } from "./jobs.ts";

export const PRIORITIES = ["high", "normal", "low"] as const;
export type Priority = (typeof PRIORITIES)[number];

export const HEARTBEAT_MS = 2000;

/** What a background owner is started with, as JSON in its one argument. */
export interface OwnerArguments {
  port: string;
  baud: number;
  lingerMs: number;
}

export interface JobMessage {
  type: "job";
  kind: JobKind;
  input: unknown;
  /** The correlation ID. */
  id: string;
  /** The layer that took the request, and when. */
  origin: "cli" | "http" | "library";
  receivedAt: number;
  priority: Priority;
  waitMs: number;
  lingerMs?: number | undefined;
  timeoutMs?: number | undefined;
  trace?: boolean | undefined;
  /** One of a long series of reads. It goes into the trace log only if it meets trouble. */
  isPoll?: boolean | undefined;
}

/** `tap` is all traffic. `changes` are those made through the owner. `notifications` also keeps the port open. */
export type Feed = "tap" | "notifications" | "changes";

export type Question =
  | JobMessage
  | { type: "status" }
  | { type: "stop"; onlyIfIdle: boolean }
  | { type: "subscribe"; feed: Feed }
  | { type: "flushTraceLog" };

/** `n` pairs an answer with its question. A `cancel` bears the `n` of the job to withdraw. */
export type ClientMessage = (Question | { type: "cancel" }) & { n: number };

/** An owner's first message. These fields and `stop` stay as they are, so that any version can replace any other. */
export interface Hello {
  type: "hello";
  version: string;
  baud: number;
  pid: number;
  isService: boolean;
}

export type FeedItem =
  | { type: "bytes"; time: number; direction: "tx" | "rx"; hex: string; id?: string | undefined }
  | { type: "notification"; time: number; hex: string }
  /** `tap` gets this only when the link has dropped. */
  | { type: "link"; time: number; isOpen: boolean }
  /** A job that may have changed the device has ended, with no `result` if it failed. Merged jobs are one item. */
  | { type: "change"; time: number; id: string; kind: JobKind; result: object | undefined }
  /** This many items were dropped because the reader was too slow. */
  | { type: "missed"; count: number };

export type OwnerMessage =
  | Hello
  | FeedItem
  | { type: "heartbeat" }
  | { type: "trace"; n: number; line: string }
  /** The job is about to start, and may change the device. */
  | { type: "started"; n: number }
  | { type: "result"; n: number; result: unknown }
  | { type: "failure"; n: number; failure: PackedFailure };

interface PackedFailure {
  outcome: BadOutcome;
  message: string;
  hint: string | undefined;
}

export const unpackFailure = ({ outcome, message, hint, ...fields }: PackedFailure) =>
  new Failure(outcome, message, { hint, fields });
