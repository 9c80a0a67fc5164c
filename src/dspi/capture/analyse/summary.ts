import { createHistogram } from "node:perf_hooks";
import type { Paint } from "../../../core/paint.ts";
import { plural } from "../../../core/text.ts";
import { commandName } from "../../protocol/commands/catalog.ts";
import { codeOf, FrameType } from "../../protocol/frames.ts";
import { latencyOf, type Observation } from "./analyser.ts";
import { diagnose, FINDINGS, type FindingCounts, type TrafficFinding } from "./findings.ts";

const SET_BIT = 0x10000;
const COMMANDS_LISTED = 5;

/** Totals over all the traffic, whatever was shown of it. */
export class TrafficSummary {
  /** Reads and writes that the owner dropped, and frames left unprinted, because the reader was slow. */
  missed = 0;
  bytes = 0;
  private readonly kinds = { request: 0, reply: 0, notify: 0, bad_crc: 0, noise: 0, no_reply: 0 };
  private readonly findings: FindingCounts = {};
  private readonly requestsByCode = new Uint32Array(2 * SET_BIT);
  private readonly microseconds = createHistogram();

  private damagedBytes = 0;

  add(seen: Observation): void {
    const { kind, bytes, finding } = seen;
    this.kinds[kind]++;
    this.bytes += bytes.length;
    if (finding) this.count(finding);
    if (kind === "noise" || kind === "bad_crc") this.damagedBytes += bytes.length;
    if (kind === "request")
      (this.requestsByCode[codeOf(bytes) | (bytes[1] === FrameType.SET ? SET_BIT : 0)] as number)++;
    const latency = latencyOf(seen);
    if (latency !== undefined) this.microseconds.record(Math.max(1, Math.round(latency * 1000)));
  }

  count(finding: TrafficFinding): void {
    this.findings[finding] = (this.findings[finding] ?? 0) + 1;
  }

  get faults(): number {
    return Object.values(this.findings).reduce((sum, count) => sum + count, 0);
  }

  toJSON() {
    const { kinds, findings, bytes, damagedBytes, microseconds, missed, faults } = this;
    const ms = (percentile: number) => Math.round(microseconds.percentile(percentile) / 10) / 100;
    return {
      bytes,
      requests: kinds.request,
      replies: kinds.reply,
      notifications: kinds.notify,
      damaged_bytes: damagedBytes,
      missed,
      latency_ms: microseconds.count > 0 ? { p50: ms(50), p99: ms(99), max: ms(100) } : undefined,
      commands: Object.fromEntries(this.commands()),
      faults,
      findings,
      ...diagnose({ findings, bytes, damagedBytes, replies: kinds.reply }),
    };
  }

  text(paint: Paint): string {
    const { bytes, requests, replies, notifications, latency_ms, commands, missed, advice } = this.toJSON();
    const totals = [
      plural(requests, "request"),
      plural(replies, "reply", "replies"),
      plural(notifications, "notification"),
    ];
    const busiest = Object.entries(commands).map(([name, count]) => `${name} ${count}`);
    const found = (Object.keys(FINDINGS) as TrafficFinding[]).filter((finding) => this.findings[finding]);
    return [
      paint.bold(`${totals.join(", ")} in ${plural(bytes, "byte")}.`),
      requests > 0 && `Most sent: ${busiest.slice(0, COMMANDS_LISTED).join(", ")}`,
      latency_ms && `Latency: p50 ${latency_ms.p50} ms, p99 ${latency_ms.p99} ms, max ${latency_ms.max} ms`,
      missed > 0 && paint.yellow(`Missed ${missed}, because the output was read too slowly.`),
      ...found.map((finding) =>
        paint.red(`${String(this.findings[finding]).padStart(6)}  ${FINDINGS[finding]}`),
      ),
      found.length === 0 && bytes > 0 && paint.green("No faults."),
      advice,
    ]
      .filter(Boolean)
      .join("\n");
  }

  /** The most frequent first. */
  private commands(): [name: string, count: number][] {
    // A paged command's GET and SET have one name.
    const counts = new Map<string, number>();
    for (let key = 0; key < this.requestsByCode.length; key++) {
      const count = this.requestsByCode[key];
      if (!count) continue;
      const name = commandName({ type: key & SET_BIT ? "set" : "get", code: key & 0xffff });
      counts.set(name, count + (counts.get(name) ?? 0));
    }
    return [...counts].sort(([, a], [, b]) => b - a);
  }
}
