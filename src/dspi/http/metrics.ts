import { Counter, Gauge, Histogram, Registry } from "prom-client";
import type { Outcome } from "../../core/failure.ts";
import type { OwnerStatus } from "../owner/server/owner.ts";
import { type HealthLook, healthMetrics } from "./health-metrics.ts";

/** The owner's figures cover every client of the device, and start again when it does. */
function ownerMetrics(status: OwnerStatus | undefined): Registry {
  const registry = new Registry();
  const registers = [registry];
  const gauge = (name: string, help: string, value: number) =>
    new Gauge({ name, help, registers }).set(value);
  const counter = (name: string, help: string, value: number) =>
    new Counter({ name, help, registers }).inc(value);
  const counters = (name: string, help: string, label: string, counts: Record<string, number>) => {
    const metric = new Counter({ name, help, labelNames: [label], registers });
    for (const [value, count] of Object.entries(counts)) metric.inc({ [label]: value }, count);
  };
  gauge("dspi_owner_up", "Whether the port's owner could be reached.", status ? 1 : 0);
  if (!status) return registry;
  gauge("dspi_port_open", "Whether the owner has the port open.", Number(status.port_open));
  gauge("dspi_queue_length", "Jobs waiting.", status.queue_depth);
  gauge("dspi_queue_limit", "The most jobs that may wait.", status.queue_limit);
  gauge(
    "dspi_queue_oldest_wait_seconds",
    "How long the oldest waiting job has waited.",
    status.oldest_wait_ms / 1000,
  );
  counter(
    "dspi_queue_wait_seconds_total",
    "Time that jobs waited before they started.",
    status.waits.total_ms / 1000,
  );
  counter("dspi_jobs_started_total", "Jobs that left the queue to run.", status.waits.count);
  counter("dspi_jobs_merged_total", "Applies that shared another's load.", status.merged);
  counters("dspi_jobs_total", "Jobs ended, by outcome.", "outcome", status.outcomes);
  counters("dspi_wire_faults_total", "Faults on the link, by kind.", "kind", status.faults);
  return registry;
}

interface Scrape {
  owner: OwnerStatus | undefined;
  health: HealthLook;
  listeners: number;
}

export class Metrics {
  readonly contentType = Registry.PROMETHEUS_CONTENT_TYPE;
  private readonly registry = new Registry();
  private readonly durations = new Histogram({
    name: "dspi_http_request_duration_seconds",
    help: "Time to answer HTTP requests that use the device.",
    labelNames: ["method", "route", "outcome"],
    registers: [this.registry],
  });
  private readonly listeners = new Gauge({
    name: "dspi_http_event_listeners",
    help: "Open streams of events.",
    registers: [this.registry],
  });

  answered(method: string, route: string, outcome: Outcome, ms: number): void {
    this.durations.observe({ method: method.toUpperCase(), route, outcome }, ms / 1000);
  }

  text({ owner, health, listeners }: Scrape): Promise<string> {
    this.listeners.set(listeners);
    return Registry.merge([ownerMetrics(owner), healthMetrics(health), this.registry]).metrics();
  }
}
