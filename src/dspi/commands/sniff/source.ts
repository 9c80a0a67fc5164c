// What sniff gives to each of its sources of traffic, and what it gets back.
import type { Output } from "../../../cli/output.ts";
import type { TrafficSink } from "../../capture/traffic.ts";
import type { ClientSettings } from "../../owner/client/client.ts";

export interface SniffContext {
  io: Output;
  options: ClientSettings;
  sink: TrafficSink;
  signal: AbortSignal;
}

export interface TrafficSource {
  readyMessage: string;
  /** Resolves once the signal has aborted and everything is closed. */
  finished: Promise<unknown>;
}
