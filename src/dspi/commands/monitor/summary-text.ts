import { alignColumns } from "../../../cli/columns.ts";
import { wrap } from "../../../cli/wrap.ts";
import type { Paint } from "../../../core/paint.ts";
import { plural } from "../../../core/text.ts";
import { ADVICE } from "../../device/diagnostics/health-changes.ts";
import { dateAndTime, spanText } from "../../monitor/events.ts";
import type { Incident, IncidentCause, SummaryJson } from "../../monitor/summary.ts";

const INCIDENT_ADVICE: Record<IncidentCause, string> = {
  ...ADVICE,
  link: "This is the control link, and the audio may have played on. 'dspi trace --failed' has the frames, and 'dspi doctor' tests the line.",
  level: "Lower the preamp by as much as the largest boost. 'dspi meters --reset-clips' shows the levels.",
};

function evidence({ events, counters, link_down_ms, unlocked_ms }: Incident): string {
  return [
    events.restart && plural(events.restart, "restart"),
    events.link_lost && `link down for ${spanText(link_down_ms)}`,
    events.lock_lost && `no lock for ${spanText(unlocked_ms)}`,
    events.link_fault && plural(events.link_fault, "link fault"),
    events.clipping && "clipping",
    // The pairs only repeat their total.
    ...Object.entries(counters).map(([name, by]) => !name.startsWith("pair") && `${name} +${by}`),
  ]
    .filter(Boolean)
    .join(", ");
}

export function summaryText(paint: Paint, summary: SummaryJson, columns: number | undefined): string {
  const { start, end, incident_count, incidents, timeline } = summary;
  const latest = incident_count > incidents.length ? ` These are the last ${incidents.length}.` : "";
  const rows = incidents.map((incident) => [
    dateAndTime(incident.start),
    paint.yellow(incident.cause),
    evidence(incident),
  ]);
  const causes = [...new Set(incidents.map(({ cause }) => cause))];
  const sections = [
    [
      paint.bold(
        `${plural(incident_count, "incident")} from ${dateAndTime(start)} to ${dateAndTime(end)}.${latest}`,
      ),
      ...alignColumns(rows),
    ],
    [
      ...alignColumns(Object.entries(timeline.rows).map(([name, marks]) => [paint.dim(name), marks])),
      paint.dim(
        `Each column is ${spanText(timeline.column_ms)}, and the first begins at ${dateAndTime(timeline.start)}.`,
      ),
    ],
    causes.map((cause) => wrap(`${paint.yellow(cause)}: ${INCIDENT_ADVICE[cause]}`, columns)),
  ];
  return sections.flatMap((lines) => (lines.length > 0 ? lines.join("\n") : [])).join("\n\n");
}
