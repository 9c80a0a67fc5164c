// The device's health for Prometheus. contrib/dspi-alerts.yml has rules on these names.
import { Counter, Gauge, Registry } from "prom-client";
import { Failure } from "../../core/failure.ts";
import type { HealthReading } from "../device/diagnostics/health.ts";
import { wasNotRun } from "../monitor/outage.ts";
import type { OwnerClient } from "../owner/client/client.ts";
import { COUNTERS, type CounterName } from "../protocol/health.ts";

/** A scrape must still show the queue while a long job holds the link. */
const LONGEST_WAIT_MS = 1000;

/** With `not asked` the link was busy with other jobs, which says nothing about the device. */
export type HealthLook = HealthReading | "down" | "not asked";

export const lookAtHealth = (client: OwnerClient, id: string): Promise<HealthLook> =>
  client
    .run("health", undefined, {
      id,
      origin: "http",
      priority: "low",
      isPoll: true,
      signal: AbortSignal.timeout(LONGEST_WAIT_MS),
    })
    .catch((error) => (wasNotRun(Failure.from(error)) ? "not asked" : "down"));

type Sample = [value: number, labels?: Record<string, string>];

export function healthMetrics(look: HealthLook): Registry {
  const registry = new Registry();
  const add = (name: string, help: string, ...samples: Sample[]) => {
    const config = { name, help, labelNames: Object.keys(samples[0]?.[1] ?? {}), registers: [registry] };
    const metric = name.endsWith("_total") ? new Counter(config) : new Gauge(config);
    for (const [value, labels = {}] of samples) metric.inc(labels, value);
  };
  if (look !== "not asked") add("dspi_device_up", "Whether the device answered.", [Number(look !== "down")]);
  if (typeof look === "string") return registry;
  const faults = Object.entries(look.counters).map(
    ([counter, count]): Sample => [
      count,
      { counter, cause: COUNTERS[counter as CounterName].cause ?? "unknown" },
    ],
  );
  add("dspi_audio_faults_total", "The device's fault counters, and what each points to.", ...faults);
  if (look.lock !== null)
    add("dspi_input_locked", "Whether the input is locked.", [
      Number(look.lock === "locked"),
      { source: look.source },
    ]);
  add("dspi_usb_packets_total", "Audio packets received over USB.", [look.usb_packets]);
  add("dspi_sample_rate_hertz", "The sample rate.", [look.sample_rate]);
  add("dspi_temperature_celsius", "The chip's temperature.", [look.temperature_c]);
  const loads = look.cpu_percent.map((percent, core): Sample => [percent / 100, { core: `${core}` }]);
  add("dspi_cpu_load_ratio", "The load of each processor core.", ...loads);
  const fills = look.buffers.map(({ name, fill_percent }): Sample => [fill_percent / 100, { buffer: name }]);
  if (fills.length > 0) add("dspi_buffer_fill_ratio", "How full each output buffer is.", ...fills);
  return registry;
}
