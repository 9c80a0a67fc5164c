import { uniformFloat64 } from "pure-rand/distribution/uniformFloat64";
import { xoroshiro128plus } from "pure-rand/generator/xoroshiro128plus";
import { Failure } from "../../core/failure.ts";
import { allCommands, commandName } from "../protocol/commands/catalog.ts";
import type { Request } from "../protocol/frames.ts";
import { DEFAULT_DROPOUT_MS } from "./audio-health.ts";

export const FAULT_KINDS = {
  lost: "the command runs and its reply is lost",
  late: "the command runs and its reply comes ms later",
  split: "the reply comes in two pieces, ms apart",
  corrupt: "one bit of the reply is flipped",
  noise: "random bytes come before the reply",
  stall: "the device hangs for ms before it runs the command",
  silent: "the command runs, then nothing is sent for ms",
  unplug: "the command runs, then the cable is out for ms",
  restart:
    "the power is cut as the request arrives, and is off for ms; with ms=0 the request is still answered",
  dropped: "the request never arrives",
  damaged: "the request arrives with a bad CRC",
  busy: "the device answers BUSY",
  locked: "another controller holds the bulk buffer for ms",
  ignored: "the command is acknowledged and not carried out",
  dropout: "the audio drops out for ms, and the fault counters show it",
  echo: "the request is heard back, as on a shorted line",
} as const;

export type FaultKind = keyof typeof FAULT_KINDS;

const DEFAULT_MS: Partial<Record<FaultKind, number>> = {
  late: 700,
  split: 20,
  stall: 700,
  silent: Infinity,
  unplug: 1000,
  restart: 300,
  locked: 3000,
  dropout: DEFAULT_DROPOUT_MS,
};

export interface Fault {
  kind: FaultKind;
  /** Part of a command's name. Only such requests are affected. */
  on?: string;
  /** How many matching requests pass first. */
  after?: number;
  /** How many times it fires: once, or without end if `rate` is given. */
  count?: number;
  /** The chance of striking each matching request. */
  rate?: number;
  ms?: number;
}

/** Reads `KIND[,on=NAME][,after=N][,count=N][,rate=P][,ms=N]`. */
export function parseFault(text: string): Fault {
  const [kind = "", ...pairs] = text.trim().split(",");
  const hint = `Write KIND[,on=COMMAND][,after=N][,count=N][,rate=0.1][,ms=N]. Kinds: ${Object.keys(FAULT_KINDS).join(", ")}.`;
  if (!Object.hasOwn(FAULT_KINDS, kind))
    throw new Failure("invalid", `There is no fault called "${kind}".`, { hint });
  const fault: Fault = { kind: kind as FaultKind };
  for (const pair of pairs) {
    const [key, value = ""] = pair.split("=");
    const isNumeric = key === "after" || key === "count" || key === "rate" || key === "ms";
    if (key === "on" && allCommands().some(({ name }) => name.includes(value.toUpperCase())))
      fault.on = value.toUpperCase();
    else if (isNumeric && value && Number(value) >= 0) fault[key] = Number(value);
    else throw new Failure("invalid", `"${pair}" makes no sense in a fault.`, { hint });
  }
  return fault;
}

/** The faults that hit one request, each with its time. */
export type TriggeredFaults = Partial<Record<FaultKind, number>>;

/** Decides which faults strike. The same seed and requests give the same faults. */
export class Faults {
  /** The device sends nothing until then. */
  silentUntil = 0;
  private armed: Required<Fault>[] = [];
  private readonly generator;

  constructor(seed = 1) {
    this.generator = xoroshiro128plus(seed);
  }

  /** A number from 0 up to but not including `limit`. */
  random(limit: number): number {
    return Math.floor(uniformFloat64(this.generator) * limit);
  }

  add(fault: Fault): void {
    const count = fault.rate === undefined ? 1 : Infinity;
    this.armed.push({ on: "", after: 0, count, rate: 1, ms: DEFAULT_MS[fault.kind] ?? 0, ...fault });
  }

  clear(): void {
    this.armed = [];
    this.silentUntil = 0;
  }

  trigger(request: Request): TriggeredFaults {
    const triggered: TriggeredFaults = {};
    for (const fault of this.armed) {
      if (fault.count <= 0 || !commandName(request).includes(fault.on) || fault.after-- > 0) continue;
      if (uniformFloat64(this.generator) >= fault.rate) continue;
      fault.count--;
      triggered[fault.kind] = fault.ms;
    }
    return triggered;
  }
}
