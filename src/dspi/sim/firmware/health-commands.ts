// The simulated firmware's answers about the audio's health.
import { range } from "../../protocol/chips.ts";
import type { Request } from "../../protocol/frames.ts";
import { FIELD_SIZES, type HealthValues, healthReplyTo } from "../../protocol/health.ts";
import { PARAMETERS } from "../../protocol/settings/parameters.ts";
import type { Core } from "../core.ts";
import { SAMPLE_RATE } from "../memory.ts";

export const cpuLoads = ({ health }: Core, now = performance.now()): [number, number] => [
  health.hasDropout("load", now) ? 99 : 35,
  10,
];

function receiverValues({ receiver, health, model }: Core, now: number): HealthValues {
  const isLocked = model.audio && !health.hasDropout("cable", now);
  return {
    [`${receiver}_state`]: isLocked ? "locked" : model.audio ? "relocking" : "acquiring",
    [`${receiver}_locks`]: Number(model.audio),
    [`${receiver}_rate`]: isLocked ? SAMPLE_RATE : 0,
    [`${receiver}_fifo_percent`]: isLocked ? 50 : 0,
    measured_rate: isLocked && receiver === "spdif" ? SAMPLE_RATE : 0,
  };
}

function healthValues(core: Core, now: number): HealthValues {
  const { chip, dialect, audio } = core.model;
  const { live } = core.memory;
  const pairs = chip.outputs >> 1;
  const [core0_percent, core1_percent] = cpuLoads(core, now);
  // The flat figures are those of the recordings. Paged firmware aims at 4 ms, a quarter of its buffer.
  const fills = dialect === "flat" ? { fill: 100 } : { fill: 25, lowest: 18, highest: 31 };
  return {
    ...core.health.counts,
    ...receiverValues(core, now),
    ...Object.fromEntries(
      range(pairs, 1).flatMap((pair) =>
        Object.entries(fills).map(([what, percent]) => [`pair${pair}_${what}_percent`, percent]),
      ),
    ),
    source: live.readUInt8(PARAMETERS.source.offset(0)),
    pairs,
    buffer_flags: (live[PARAMETERS.outputEnabled.offset(chip.outputs - 1)] ? 1 : 0) | (audio ? 2 : 0),
    sequence: core.health.sequence,
    clock_hz: 307_200_000,
    core_millivolts: 1150,
    sample_rate: SAMPLE_RATE,
    temperature_c: 31.25,
    core0_percent,
    core1_percent,
    // One each millisecond while audio plays, counted from the last start.
    usb_packets: audio ? Math.max(0, performance.now() - core.bootedAt) : 0,
    usb_alt_setting: Number(audio),
    usb_mounted: Number(dialect === "paged"),
    active_inputs: 2,
  };
}

/** `idle` is the reply of a new device, where there is one. It gives the bytes that are not health figures. */
export function readHealth(core: Core, request: Request, now: number, idle?: Buffer): Buffer | undefined {
  const layout = healthReplyTo(request);
  if (!layout) return undefined;
  const values = healthValues(core, now);
  const reply = idle ?? Buffer.alloc(layout.operation.size ?? 0);
  for (const { name, at, type, scale = 1, choices = [] } of layout.fields) {
    const value = values[name] ?? 0;
    const raw = typeof value === "string" ? choices.indexOf(value) : Math.floor(value * scale);
    reply.writeUIntLE(raw % 256 ** FIELD_SIZES[type], at, FIELD_SIZES[type]);
    if (name === "sequence") core.health.sequence++;
  }
  return reply;
}
