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
  private unlocked: { time: number; expected: boolean } | undefined;
  /** Some counters rise for as long as no audio comes in. Each is reported once. */
  private readonly risingWhileIdle = new Set<CounterName>();
  private wasJustChanged = false;

  next(sample: Sample, time: number): EventBody[] {
    const { previous } = this;
    this.previous = sample;
    if (!previous) return this.lockEvents(sample, time, false);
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
    // A poll can fall in the middle of a load's mute, so the next one is excused too.
    const isChanged = MUTING_CHANGES.some((name) => previous[name] !== sample[name]);
    const isExcused = isChanged || this.wasJustChanged;
    this.wasJustChanged = isChanged;
    const channels = newClips(previous, sample);
    return [
      ...(hasRestarted(previous, sample) ? [{ event: "restart" } as const] : []),
      ...this.lockEvents(sample, time, isExcused),
      ...this.counterEvents(previous, sample, playing && wasPlaying, isExcused),
      ...changes,
      ...(channels.length > 0 ? [{ event: "clipping", channels } as const] : []),
    ];
  }

  private lockEvents(sample: Sample, time: number, expected: boolean): EventBody[] {
    const { unlocked } = this;
    const { source, lock } = sample;
    if (isUnlocked(sample) === (unlocked !== undefined)) return [];
    this.unlocked = unlocked ? undefined : { time, expected };
    return unlocked
      ? [
          {
            event: "lock_back",
            source,
            down_ms: Math.max(0, time - unlocked.time),
            expected: unlocked.expected,
          },
        ]
      : [{ event: "lock_lost", source, state: String(lock), expected }];
  }

  private counterEvents(
    previous: Sample,
    sample: Sample,
    hasAudio: boolean,
    isExcused: boolean,
  ): EventBody[] {
    const rises = risesBetween(previous, sample);
    const names = COUNTER_NAMES.filter((name) => rises[name]);
    const excuse = isExcused ? "change" : hasAudio ? undefined : "idle";
    const named = names.find((name) => COUNTERS[name].cause);
    const ranDryBy: CounterCause = (named ? undefined : excuse) ?? causesOf(rises, sample)[0] ?? "idle";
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
