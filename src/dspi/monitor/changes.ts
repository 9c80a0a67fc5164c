// Compares each poll with the one before.
import {
  causesOf,
  hasRestarted,
  isPlaying,
  isUnlocked,
  risesBetween,
} from "../device/diagnostics/health-changes.ts";
import type { Sample } from "../device/diagnostics/sample.ts";
import { COUNTER_NAMES, COUNTERS, type CounterName } from "../protocol/health.ts";
import type { CounterCause, EventBody } from "./events.ts";

const MUTING_CHANGES = ["preset", "source", "sample_rate"] as const;
const WATCHED = ["serial", ...MUTING_CHANGES, "volume", "master_volume", "mute"] as const;

export class ChangeFinder {
  private previous: Sample | undefined;
  /** Unknown until two polls have been compared. */
  private wasPlaying: boolean | undefined;
  private unlockedAt: number | undefined;
  /** Some counters rise for as long as no audio comes in. Each is reported once. */
  private readonly risingWhileIdle = new Set<CounterName>();
  private wasJustChanged = false;

  next(sample: Sample, time: number): EventBody[] {
    const { previous } = this;
    this.previous = sample;
    if (!previous) return this.lockEvents(sample, time);
    const changes = WATCHED.filter((name) => previous[name] !== sample[name]).map(
      (name): EventBody => ({ event: "changed", name, from: previous[name], to: sample[name] }),
    );
    // Another board's counts cannot be compared with this one's.
    if (previous.serial !== sample.serial) return changes;
    const playing = isPlaying(previous, sample);
    const { wasPlaying = playing } = this;
    this.wasPlaying = playing;
    if (playing !== wasPlaying && sample.source === "usb" && previous.source === "usb")
      changes.push({ event: "changed", name: "playing", from: wasPlaying, to: playing });
    const channels = newClips(previous, sample);
    return [
      ...(hasRestarted(previous, sample) ? [{ event: "restart" } as const] : []),
      ...this.lockEvents(sample, time),
      ...this.counterEvents(previous, sample, playing && wasPlaying),
      ...changes,
      ...(channels.length > 0 ? [{ event: "clipping", channels } as const] : []),
    ];
  }

  private lockEvents(sample: Sample, time: number): EventBody[] {
    const { unlockedAt } = this;
    const { source, lock } = sample;
    if (isUnlocked(sample) === (unlockedAt !== undefined)) return [];
    this.unlockedAt = unlockedAt === undefined ? time : undefined;
    return unlockedAt === undefined
      ? [{ event: "lock_lost", source, state: String(lock) }]
      : [{ event: "lock_back", source, down_ms: Math.max(0, time - unlockedAt) }];
  }

  private counterEvents(previous: Sample, sample: Sample, hasAudio: boolean): EventBody[] {
    const rises = risesBetween(previous, sample);
    const isChanged = MUTING_CHANGES.some((name) => previous[name] !== sample[name]);
    const names = COUNTER_NAMES.filter((name) => rises[name]);
    // A poll can fall in the middle of a load's mute, so the next one is excused too.
    const excuse = isChanged || this.wasJustChanged ? "change" : hasAudio ? undefined : "idle";
    const named = names.find((name) => COUNTERS[name].cause);
    const ranDryBy: CounterCause = (named ? undefined : excuse) ?? causesOf(rises, sample)[0] ?? "idle";
    this.wasJustChanged = isChanged;
    const reported = names.filter(
      (name) => COUNTERS[name].cause || ranDryBy !== "idle" || !this.risingWhileIdle.has(name),
    );
    this.risingWhileIdle.clear();
    if (!hasAudio) for (const name of names) this.risingWhileIdle.add(name);
    return reported.map((name) => ({
      event: "counter",
      name,
      by: rises[name] ?? 0,
      total: sample.counters[name] ?? 0,
      cause: COUNTERS[name].cause ?? ranDryBy,
    }));
  }
}

/** Clearing the device's record of clips would be a write. So once a channel is in it, only its peaks tell. */
const newClips = (previous: Sample, sample: Sample) => [
  ...new Set(
    (["clipped", "at_full_scale"] as const).flatMap((list) =>
      sample[list].filter((channel) => !previous[list].includes(channel)),
    ),
  ),
];
