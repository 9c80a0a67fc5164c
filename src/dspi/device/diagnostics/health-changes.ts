// What two looks at the audio's health say: whether the device restarted, what rose, and what that points to.
import { type Cause, COUNTER_NAMES, COUNTERS, type CounterName } from "../../protocol/health.ts";
import type { Counts, HealthReading } from "./health.ts";

export interface HealthFinding {
  cause: Cause | "power";
  detail: string;
  advice: string;
}

const BUSY_CPU_PERCENT = 90;
/** Other programs may read the buffers this often between two of our looks. */
const OTHER_READS = 256;
/** The counts of lost locks are one byte, and stay here until the input is selected again. */
export const MOST_LOCK_LOSSES = 255;

export const ADVICE: Record<HealthFinding["cause"], string> = {
  cable: "Reseat or replace the input's cable, and check that the source does not go to sleep.",
  host: "The computer sends its audio late. Try a port with no hub, switch off USB power saving, and enlarge the player's buffer.",
  clock:
    "The input and the outputs run at different speeds. Let exactly one device be the clock master, and fix the source's sample rate.",
  load: "The DSPi cannot keep up. Switch off filters, effects or outputs that you do not need, or lower the sample rate.",
  power: "Check the power supply and its cable. A restart also discards unsaved settings.",
};

/** Whether a count went down, and not by wrapping round at `limit`. */
const fell = (before: number, after: number, limit: number, mostRise: number) =>
  after < before && after + limit - before > mostRise;

/** The device has no uptime, but its counts begin again at a restart. */
export function hasRestarted(before: HealthReading, after: HealthReading): boolean {
  if (after.sequence < OTHER_READS && fell(before.sequence, after.sequence, 2 ** 16, OTHER_READS))
    return true;
  // The packet count wraps after 49 days. A day's worth is allowed between two looks.
  return fell(before.usb_packets, after.usb_packets, 2 ** 32, 86_400_000);
}

export const isUnlocked = ({ lock }: HealthReading) => lock !== null && lock !== "locked";

/** Whether audio arrived between the two looks. */
export const isPlaying = (before: HealthReading, after: HealthReading) =>
  after.source === "usb" ? after.usb_packets !== before.usb_packets : !isUnlocked(after);

/** How much each counter rose. */
export function risesBetween(before: HealthReading, after: HealthReading): Counts {
  const isRestart = hasRestarted(before, after);
  const rises: Counts = {};
  for (const name of COUNTER_NAMES) {
    const { wrapsAt = 2 ** 32 } = COUNTERS[name];
    const [was, now] = [isRestart ? 0 : before.counters[name], after.counters[name]];
    if (was === undefined || now === undefined) continue;
    // The device zeroes some counters by itself, when an input is selected or a USB stream starts.
    const by = fell(was, now, wrapsAt, wrapsAt / 4) ? now : (now - was + wrapsAt) % wrapsAt;
    if (by > 0) rises[name] = by;
  }
  return rises;
}

/** What the rises point to, the likeliest first. */
export function causesOf(
  rises: Counts,
  { source, cpu_percent }: Pick<HealthReading, "source" | "cpu_percent">,
): Cause[] {
  const names = COUNTER_NAMES.filter((name) => rises[name]);
  const named = names.flatMap((name) => COUNTERS[name].cause ?? []);
  if (names.length === 0 || named.length > 0) return [...new Set(named)];
  // An output ran dry, and no counter says why.
  if (Math.max(...cpu_percent) >= BUSY_CPU_PERCENT) return ["load"];
  return [source === "usb" ? "host" : "clock"];
}

const describeRise = (name: CounterName, by: number) => `${name} +${by} (${COUNTERS[name].meaning})`;

function findingsOf(before: HealthReading, after: HealthReading, rises: Counts): HealthFinding[] {
  const findings: HealthFinding[] = [];
  const add = (cause: HealthFinding["cause"], detail: string) =>
    findings.push({ cause, detail, advice: ADVICE[cause] });
  if (hasRestarted(before, after)) add("power", "The device restarted between the two looks.");
  if (isUnlocked(after))
    add(after.source === "i2s" ? "clock" : "cable", `The ${after.source} input has no lock (${after.lock}).`);
  // With no audio coming in, it is no fault that the outputs run dry.
  const isFault =
    isPlaying(before, after) || COUNTER_NAMES.some((name) => rises[name] && COUNTERS[name].cause);
  for (const [index, cause] of (isFault ? causesOf(rises, after) : []).entries()) {
    // Outputs that ran dry are put down to the likeliest cause. The pairs only repeat their total.
    const evidence = COUNTER_NAMES.filter(
      (name) => rises[name] && (COUNTERS[name].cause ?? (index === 0 && cause)) === cause,
    );
    const shown = rises.output_starvations ? evidence.filter((name) => !name.startsWith("pair")) : evidence;
    add(cause, `Rising: ${shown.map((name) => describeRise(name, rises[name] ?? 0)).join(", ")}.`);
  }
  const load = Math.max(...after.cpu_percent);
  if (load >= BUSY_CPU_PERCENT && !findings.some(({ cause }) => cause === "load"))
    add("load", `A processor core is ${load}% busy.`);
  return findings;
}

/** The second look, with what rose since the first and what that points to. */
export function compareLooks(before: HealthReading, after: HealthReading) {
  const rising = risesBetween(before, after);
  const findings = findingsOf(before, after, rising);
  return { ...after, playing: isPlaying(before, after), rising, findings, healthy: findings.length === 0 };
}

export type Health = ReturnType<typeof compareLooks>;
