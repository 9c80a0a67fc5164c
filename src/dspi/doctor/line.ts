// What the device's answers, or their absence, say about the link.
import { percentile } from "../burst/totals.ts";
import type { DeviceStatus } from "../device/diagnostics/status.ts";
import type { WireFault } from "../link/link.ts";
import type { JobResult } from "../owner/jobs.ts";
import type { Port } from "../owner/port.ts";
import { type Finding, failed, passed, warned } from "./finding.ts";

export type FaultCounts = Record<WireFault, number>;

/** An adapter that holds bytes back for its default 16 ms shows well above this. */
const SLOW_ADAPTER_MS = 10;
const NAMES: Partial<Record<WireFault, string>> = {
  timeout: "replies lost",
  bad_crc: "replies damaged",
  damaged_request: "requests damaged",
  noise: "bursts of noise",
  stray_reply: "stray replies",
};

export const checkEcho = ({ echo }: FaultCounts): Finding =>
  echo === 0
    ? passed("echo", "Nothing that we send comes back.")
    : failed(
        "echo",
        "Our own requests come back to us.",
        "TX and RX are joined: look for a loopback jumper or a solder bridge.",
        "If this is a bridge or a half-duplex adapter, switch its echo off.",
      );

export function explainSilence(
  port: Port,
  baud: number,
  { noise, bad_crc }: FaultCounts,
  hasScanned: boolean,
): Finding {
  if (port.kind === "usb")
    return failed(
      "answer",
      "The device is on USB and does not answer.",
      "Unplug it and plug it in again, without a hub.",
    );
  const speed = hasScanned
    ? []
    : [
        `The device may be set to another speed than ${baud} baud: 'dspi doctor --scan' tries the usual ones.`,
      ];
  if (noise + bad_crc > 0) {
    return failed(
      "answer",
      "Bytes arrive, but no good reply.",
      ...speed,
      "Check the ground wire, and that a DSPi is what is on this port.",
    );
  }
  return failed(
    "answer",
    `The device is silent ${hasScanned ? "at every usual speed" : `at ${baud} baud`}.`,
    "The firmware ships with its UART off. Connect USB and run 'dspi uart enable --port usb'.",
    "TX and RX must cross: GPIO 16 goes to the adapter's RX and GPIO 17 to its TX. Join the grounds too.",
    ...speed,
    "UART control needs firmware 1.1.5 or later, and the board needs power.",
  );
}

export function checkFirmware({ firmware, dialect, chip }: DeviceStatus): Finding {
  const detail = `${firmware} on an ${chip}, ${dialect} dialect.`;
  if (firmware.localeCompare("1.1.5", "en", { numeric: true }) < 0) {
    return failed(
      "firmware",
      detail,
      "This is older than 1.1.5, the first with a UART and the oldest that we know. Update it.",
    );
  }
  return passed("firmware", detail);
}

export function checkLine(
  { sent, roundTripsMs, wireMs }: JobResult<"measureLine">,
  faults: FaultCounts,
): Finding[] {
  const sorted = roundTripsMs.toSorted((a, b) => a - b);
  const median = percentile(sorted, 0.5);
  const timing = `${median.toFixed(1)} ms, of which ${wireMs.toFixed(1)} ms is wire time; the slowest took ${percentile(sorted, 1).toFixed(1)} ms.`;
  const seen = Object.entries(NAMES).flatMap(([kind, name]) =>
    faults[kind as WireFault] > 0 ? `${name}: ${faults[kind as WireFault]}` : [],
  );
  const answered = `${sorted.length} of ${sent} requests were answered`;
  const advice =
    faults.stray_reply > 0 && faults.bad_crc + faults.noise + faults.damaged_request === 0
      ? [
          "Replies come late or unasked. Something else may be writing to this UART, or another controller keeps the device writing flash.",
        ]
      : [
          "Shorten the wires, join the grounds, and keep them away from speaker and mains cables.",
          "Or lower the speed: 'dspi uart enable --baud 57600 --port usb'.",
        ];
  return [
    median - wireMs > SLOW_ADAPTER_MS
      ? warned(
          "round trip",
          timing,
          "The adapter or the network holds bytes back. For FTDI: echo 1 | sudo tee /sys/bus/usb-serial/devices/*/latency_timer",
        )
      : passed("round trip", timing),
    seen.length > 0
      ? failed("errors", `${answered} (${seen.join(", ")}).`, ...advice)
      : passed("errors", `${answered}, with no wire fault.`),
  ];
}
