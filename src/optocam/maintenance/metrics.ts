import { text } from "node:stream/consumers";
import { Counter, Gauge, type Metric, Registry } from "prom-client";
import { isNearlyFull } from "../local/card.ts";
import { BUCKETS, ERROR_CAUSES, type Histogram } from "../queue/counters.ts";
import { type CameraHealth, lastContact, unreadableCount, waitingCount } from "../queue/health.ts";

type Series = [name: string, help: string, value: (reading: CameraHealth) => number | undefined];

const stat = (name: string) => (reading: CameraHealth) => Number(reading.stats[name] ?? 0);
const seconds = (ms: number | undefined) => (ms === undefined ? undefined : ms / 1000);

const GAUGES: Series[] = [
  ["queue_length", "Entries that are not acknowledged.", ({ backlog }) => backlog.photos],
  ["queue_bytes", "Bytes of the photos in the queue.", ({ backlog }) => backlog.bytes],
  ["pending_entries", "Entries that a consumer has taken.", ({ backlog }) => backlog.pending],
  ["stuck_entries", "Pending entries that nobody is working on.", ({ backlog }) => backlog.stuck],
  ["dead_letters", "Photos that wait for an operator.", ({ dead }) => dead],
  ["unreadable_photos", "Files and folders on the card that cannot be read.", unreadableCount],
  [
    "oldest_entry_age_seconds",
    "How long the oldest entry has waited.",
    ({ backlog }) => seconds(backlog.oldestMs),
  ],
  ["workers", "Workers that are alive.", ({ workers }) => workers.length],
  ["cache_bytes", "Bytes of photos and previews in the cache.", ({ cacheBytes }) => cacheBytes],
  ["last_success_timestamp_seconds", "When a photo was last stored.", ({ storedAt }) => seconds(storedAt)],
  [
    "last_seen_timestamp_seconds",
    "When a worker last reached Redis or, if none has, when the camera was added.",
    (reading) => seconds(lastContact(reading)),
  ],
  ["waiting_photos", "Photos on the card that are yet to be stored.", waitingCount],
  ["card_free_bytes", "Free space on the card, as last reported.", ({ report }) => report?.free_bytes],
  [
    "card_nearly_full",
    "Whether the card is nearly full.",
    ({ report }) => report && Number(isNearlyFull(report)),
  ],
  [
    "bad_records",
    "Whether the camera's keys hold what optocam did not write.",
    ({ badRecords }) => (badRecords ? 1 : 0),
  ],
];

const COUNTERS: Series[] = [
  ["uploads_total", "Photos written to the store.", stat("uploaded")],
  ["uploaded_bytes_total", "Bytes written to the store.", stat("bytes")],
  ["already_stored_total", "Photos that the store held already.", stat("already_stored")],
];

const HISTOGRAMS: [Histogram, name: string, help: string][] = [
  ["processing", "processing_seconds", "From the start of a photo's transfer to its commit."],
  ["latency", "end_to_end_latency_seconds", "From a photo's appearing in the folder to its commit."],
];

const labelsOf = ({ camera }: CameraHealth) => ({ camera: camera?.name ?? "", camera_id: camera?.id ?? "" });

/** prom-client's own histogram cannot be set to counts kept elsewhere, so this gives it the samples. */
function storedHistogram(readings: CameraHealth[], histogram: Histogram, name: string, help: string): Metric {
  const values = readings.flatMap((reading) => {
    const labels = labelsOf(reading);
    const sample = (part: string, value: number, le?: number | string) => ({
      metricName: `${name}_${part}`,
      labels: le === undefined ? labels : { ...labels, le },
      value,
    });
    const count = stat(`${histogram}_count`)(reading);
    let below = 0;
    return [
      ...BUCKETS[histogram].map((bound) => {
        below += stat(`${histogram}_le_${bound}`)(reading);
        return sample("bucket", below, bound);
      }),
      sample("bucket", count, "+Inf"),
      sample("sum", stat(`${histogram}_sum`)(reading)),
      sample("count", count),
    ];
  });
  return { name, get: async () => ({ name, help, type: "histogram", values }) } as unknown as Metric;
}

export const METRICS_TYPE = Registry.PROMETHEUS_CONTENT_TYPE;

/** Puts one metric, with the samples of these cameras, in the registry. */
type Family = (readings: CameraHealth[], registry: Registry) => void;

const about = (registry: Registry, name: string, help: string, ...more: string[]) => ({
  name: `optocam_${name}`,
  help,
  labelNames: ["camera", "camera_id", ...more],
  registers: [registry],
});

const plainFamily =
  (Kind: typeof Gauge | typeof Counter, [name, help, valueIn]: Series): Family =>
  (readings, registry) => {
    const metric = new Kind(about(registry, name, help));
    for (const reading of readings) {
      const value = valueIn(reading);
      if (value !== undefined) metric.inc(labelsOf(reading), value);
    }
  };

const FAMILIES: Family[] = [
  ...GAUGES.map((series) => plainFamily(Gauge, series)),
  ...COUNTERS.map((series) => plainFamily(Counter, series)),
  (readings, registry) => {
    const help = "Always 1. The label has the camera's version of optocam.";
    const info = new Gauge(about(registry, "camera_info", help, "version"));
    for (const reading of readings)
      if (reading.report) info.set({ ...labelsOf(reading), version: reading.report.version }, 1);
  },
  (readings, registry) => {
    const errors = new Counter(about(registry, "errors_total", "Failures, by their cause.", "cause"));
    for (const reading of readings) {
      for (const cause of ERROR_CAUSES)
        errors.inc({ ...labelsOf(reading), cause }, stat(`errors_${cause}`)(reading));
    }
  },
  ...HISTOGRAMS.map(
    ([histogram, name, help]): Family =>
      (readings, registry) =>
        registry.registerMetric(storedHistogram(readings, histogram, `optocam_${name}`, help)),
  ),
];

/** prom-client needs many times the size of its text, which for a large fleet is tens of megabytes. */
const CAMERAS_PER_PIECE = 200;

/** Without readings, says only that Redis is down: a queue that cannot be read is not an empty one. */
export async function* metricsPieces(readings: CameraHealth[] | undefined): AsyncGenerator<string> {
  const registry = new Registry();
  const redisUp = about(registry, "redis_up", "Whether Redis could be read.");
  new Gauge({ ...redisUp, labelNames: [] }).set(readings ? 1 : 0);
  yield await registry.metrics();
  if (!readings) return;
  for (const family of FAMILIES) {
    for (let at = 0; at < readings.length; at += CAMERAS_PER_PIECE) {
      registry.clear();
      family(readings.slice(at, at + CAMERAS_PER_PIECE), registry);
      const piece = await registry.metrics();
      // A metric has its HELP and TYPE lines only once.
      yield at === 0 ? `\n${piece}` : piece.replace(/^(#.*\n)+/, "");
    }
  }
}

export const metricsText = (readings: CameraHealth[] | undefined) => text(metricsPieces(readings));
