import { Failure } from "../../core/failure.ts";
import { compareLooks } from "../device/diagnostics/health-changes.ts";
import { listUsbDevices } from "../link/usb/devices.ts";
import { type ClientSettings, OwnerClient, type RunOptions } from "../owner/client/client.ts";
import { OwnerConnection } from "../owner/client/connection.ts";
import { type Port, resolvePort } from "../owner/port.ts";
import type { OwnerStatus } from "../owner/server/owner.ts";
import { checkAudio } from "./audio.ts";
import { type Finding, failed, passed } from "./finding.ts";
import { checkSerialUse } from "./host.ts";
import { checkEcho, checkFirmware, checkLine, explainSilence, type FaultCounts } from "./line.ts";

const USUAL_BAUD_RATES = [
  115_200, 921_600, 460_800, 230_400, 1_000_000, 57_600, 38_400, 19_200, 9600, 500_000,
];
const SCAN_TIMEOUT_MS = 200;

const fromFailure = (check: string, { message, hint }: Failure) =>
  failed(check, message, ...(hint ? [hint] : []));

/** Whether the job reached the device and got no answer. One that never left the queue says nothing about it. */
const isSilence = ({ outcome, reason }: Failure) => outcome === "timeout" && reason !== "waited_too_long";

/** Runs `step`, and counts the wire faults that it met. */
async function withFaultCounts<Result>(client: OwnerClient, step: () => Promise<Result>) {
  const count = async () => (await (await client.connect()).ask<OwnerStatus>({ type: "status" })).faults;
  const before = await count();
  const result = await step().catch(Failure.from);
  const after = await count().catch(() => before);
  const faults = Object.entries(after).map(([kind, total]) => [
    kind,
    Math.max(0, total - before[kind as keyof FaultCounts]),
  ]);
  return { result, faults: Object.fromEntries(faults) as FaultCounts };
}

async function scan(settings: ClientSettings, job: RunOptions): Promise<number | undefined> {
  for (const baud of USUAL_BAUD_RATES.filter((rate) => rate !== settings.baud)) {
    const client = new OwnerClient({ ...settings, baud, timeout: SCAN_TIMEOUT_MS, linger: 0 });
    // One short read is proof enough. In a longer job, a few late replies would hide the right speed.
    const reading = client.run("readNameBytes", { index: 0, length: 1 }, job);
    const failure = await reading.then(() => undefined, Failure.from);
    await client.disconnect();
    if (!failure) return baud;
    if (!isSilence(failure)) throw failure;
  }
  return undefined;
}

async function* checkLink(
  port: Port,
  settings: ClientSettings & { scan?: boolean },
  job: RunOptions,
): AsyncGenerator<Finding> {
  const client = new OwnerClient(settings);
  const { result: status, faults } = await withFaultCounts(client, () =>
    client.run("status", undefined, job),
  );
  if (status instanceof Failure && !isSilence(status)) throw status;
  if (port.kind !== "usb") yield checkEcho(faults);
  if (status instanceof Failure) {
    await client.disconnect();
    if (faults.echo > 0) return;
    const scans = settings.scan === true && port.kind === "serial";
    const baud = scans ? await scan(settings, job) : undefined;
    yield baud
      ? failed(
          "baud rate",
          `The device answers at ${baud} baud, not ${settings.baud}.`,
          `Add --baud ${baud}, or put DSPI_BAUD=${baud} in ~/.config/dspi/env.`,
        )
      : explainSilence(port, settings.baud, faults, scans);
    return;
  }
  yield passed(
    "answer",
    port.kind === "serial" ? `The device answers at ${settings.baud} baud.` : "The device answers.",
  );
  yield checkFirmware(status);
  const look = () => client.run("health", undefined, job);
  // If this fails, the round trips will say why.
  const firstLook = await look().catch(() => undefined);
  const line = await withFaultCounts(client, () => client.run("measureLine", undefined, job));
  if (!(line.result instanceof Failure)) {
    const findings = checkLine(line.result, line.faults);
    yield* findings;
    if (findings.some(({ status }) => status === "failed")) return;
    // The round trips lie between the two looks, so there is no need to wait.
    return yield* checkAudio(compareLooks(firstLook ?? (await look()), await look()));
  }
  if (!isSilence(line.result) && line.result.outcome !== "disconnected") throw line.result;
  yield failed(
    "errors",
    `The device answered, then stopped. ${line.result.message}`,
    "Look for a loose wire or a weak power supply.",
  );
}

/** Checks the host, then the link, then the device. It stops at a failure that makes the later checks meaningless. */
export async function* runChecks(
  settings: ClientSettings & { scan?: boolean },
  job: RunOptions,
): AsyncGenerator<Finding> {
  const onUsb = await listUsbDevices().catch(() => []);
  if (onUsb.length > 0)
    yield passed("usb", `On USB: ${onUsb.map(({ serial }) => `usb:${serial}`).join(", ")}.`);
  const port = await resolvePort(settings.port).catch(Failure.from);
  if (port instanceof Failure)
    return yield fromFailure(port.reason === "permission" ? "permission" : "port", port);
  yield passed(
    "port",
    `${port.name}${port.kind === "serial" || port.kind === "usb" ? " is there, and you may open it" : ""}.`,
  );
  try {
    if (port.kind === "serial") {
      const owner = await OwnerConnection.find(port);
      owner?.close();
      const findings = await checkSerialUse(port.name, owner?.hello.pid);
      yield* findings;
      if (findings.some(({ status }) => status === "failed")) return;
    }
    yield* checkLink(port, settings, job);
  } catch (error) {
    const failure = Failure.from(error);
    if (failure.outcome === "cancelled") throw failure;
    yield fromFailure(
      failure.outcome === "busy" || failure.reason === "waited_too_long"
        ? "holder"
        : failure.reason === "permission"
          ? "permission"
          : "link",
      failure,
    );
  }
}
