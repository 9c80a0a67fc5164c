import prettyMs from "pretty-ms";
import type { Output } from "../../../cli/output.ts";
import { facts, table } from "../../../cli/table.ts";
import { Failure } from "../../../core/failure.ts";
import type { Paint } from "../../../core/paint.ts";
import { printable } from "../../../core/text.ts";
import { WIRE_FAULTS, type WireFault } from "../../link/link.ts";
import { describePortUser, findPortUser } from "../../link/serial/port-users.ts";
import { OwnerConnection } from "../../owner/client/connection.ts";
import { type Port, resolvePort } from "../../owner/port.ts";
import type { OwnerStatus } from "../../owner/server/owner.ts";

/** A port that is not there has no owner. */
const portIfPresent = (name: string | undefined): Promise<Port | undefined> =>
  resolvePort(name).catch((error) =>
    error instanceof Failure && error.reason === "missing" && name ? undefined : Promise.reject(error),
  );

function render(paint: Paint, status: OwnerStatus): string {
  const { waits, current_job: job } = status;
  const outcomes = Object.entries(status.outcomes).map(([outcome, count]) => `${count} ${outcome}`);
  const oldest = status.queue_depth > 0 ? `, the oldest for ${prettyMs(status.oldest_wait_ms)}` : "";
  const faults = Object.entries(status.faults).map(([kind, count]) => [
    kind,
    count > 0 ? paint.red(String(count)) : 0,
    paint.dim(WIRE_FAULTS[kind as WireFault]),
  ]);
  const summary = facts(paint, [
    [
      "Owner",
      `process ${status.pid} of user ${status.uid}, up ${prettyMs(status.uptime_ms)}${status.service ? ", a service" : ""}`,
    ],
    ["Port", `${printable(status.port)} at ${status.baud} baud, ${status.port_open ? "open" : "closed"}`],
    ["Dialect", status.dialect],
    ["Running", job ? `${job.job} (${printable(job.request_id)})` : "nothing"],
    ["Queue", `${status.queue_depth} of ${status.queue_limit} waiting${oldest}`],
    [
      "Waits",
      `mean ${(waits.total_ms / (waits.count || 1)).toFixed(1)} ms, longest ${waits.max_ms.toFixed(1)} ms`,
    ],
    ["Jobs", `${outcomes.join(", ") || "none"}; ${status.merged} shared a load`],
    ["Clients", status.clients],
  ]);
  return `${summary}\n\n${table(paint, ["WIRE FAULT", "COUNT", ""], faults)}`;
}

export async function showOwner(io: Output, options: { port?: string }): Promise<void> {
  const port = await portIfPresent(options.port);
  const connection = port && (await OwnerConnection.find(port));
  const holder = port?.kind === "serial" ? await findPortUser(port.name) : undefined;
  if (!connection) {
    const held = holder ? ` The port is held by ${printable(describePortUser(holder))}.` : "";
    return io.result({ running: false, holder }, () => `No owner is running.${held}`);
  }
  const status = await connection.ask<OwnerStatus>({ type: "status" });
  const other =
    holder && holder.pid !== status.pid
      ? `\n\nThe port is held by ${printable(describePortUser(holder))}.`
      : "";
  return io.result({ running: true, holder, ...status }, (paint) => render(paint, status) + other);
}

export async function stopOwner(io: Output, options: { port?: string }): Promise<void> {
  const port = await portIfPresent(options.port);
  const connection = port && (await OwnerConnection.find(port));
  await connection?.stopOwner({ onlyIfIdle: false });
  const pid = connection?.hello.pid;
  await io.result({ stopped: pid !== undefined, pid }, () =>
    pid ? `Stopped the owner (process ${pid}).` : "No owner is running.",
  );
}
