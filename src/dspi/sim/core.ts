import { EventEmitter } from "node:events";
import { range } from "../protocol/chips.ts";
import { decodeName } from "../protocol/frames.ts";
import type { Cause } from "../protocol/health.ts";
import { type ChangeSource, NOTIFY_VERSION, NotifyEvent, SOURCES } from "../protocol/notifications.ts";
import { PARAMETERS } from "../protocol/settings/parameters.ts";
import { type Board, isSourceEnabled } from "../protocol/settings/pin-rules.ts";
import { recordIn } from "../protocol/settings/settings.ts";
import { decodeUartConfig } from "../protocol/settings/uart-config.ts";
import { AudioHealth } from "./audio-health.ts";
import { boot, clampBands, restore } from "./firmware/restore.ts";
import { DAC_MUTE_OFFSET, defaultChannelName, floats, type Memory, paddedName } from "./memory.ts";
import type { Model } from "./model.ts";
import { ToneGenerator } from "./tone-generator.ts";

export const SECTOR_MS = 45;
const USB = 0;
const SOURCE_OFFSET = PARAMETERS.source.offset(0);
const FORK_USB_VOLUME = floats(-20);
const FADE_MS = 36;
const LONGEST_FADE_MS = 200;
const MUTE_SETTLE_MS = 30;
const BOOTLOADER_MS = 10_000;

/** One line of the device's own account of what happened to it. */
export interface SimEvent {
  event:
    | "request"
    | "load"
    | "flash"
    | "overlap"
    | "damaged"
    | "hazard"
    | "fault"
    | "restart"
    | "dropout"
    | "tone";
  [detail: string]: string | number | undefined;
}

interface Work {
  dueAt: number;
  /** The main loop waits this long with interrupts on, and then writes `sectors` with them off. */
  waitMs: number;
  run(start: number): { sectors: number };
}

interface CoreEvents {
  record: [SimEvent];
  notification: [packet: Buffer];
  /** There is new work, so `nextWorkAt` has moved. */
  scheduled: [];
  /** The main loop stands still from `start` for `ms`. */
  stalled: [start: number, ms: number];
  /** The power was cut, and the device hears nothing for `offMs`. */
  restarted: [offMs: number];
  changed: [cause: ChangeCause];
}

/** `write` is one setting. `work` is deferred: a load, a save, a switch of source and the like. */
export type ChangeCause = "write" | "work" | "restart";

/** The device behind all its ports: its memory, its deferred work and its flash. Times are `performance.now()`. */
export class Core extends EventEmitter<CoreEvents> {
  busyUntil = 0;
  /** Interrupts are off from `blackoutStart` to `busyUntil`. */
  blackoutStart = 0;
  /** Loads of these slots are acknowledged and not carried out. */
  readonly damagedSlots = new Set<number>();
  /** The outcome of the last UART set-up. */
  uartResult = 0;
  clipBits = 0;
  health = new AudioHealth();
  tone = new ToneGenerator();
  /** Another controller has the bulk buffer until then. */
  bulkLockedUntil = 0;
  bootedAt = performance.now();
  private work: Work[] = [];
  /** A second load, or switch of source, replaces one that has not run yet. */
  private readonly waiting = new Map<"load" | "source", Work>();
  private seq = 0;

  constructor(
    readonly model: Model,
    readonly memory: Memory,
  ) {
    super();
  }

  get board(): Board {
    return { chip: this.model.chip, bulk: this.memory.live, uart: decodeUartConfig(this.memory.uartConfig) };
  }

  /** Which kind of input is selected: `usb`, `spdif`, `i2s` or `adat`. */
  get receiver(): string {
    const source = PARAMETERS.source.fields[0]?.choices?.[this.memory.live.readUInt8(SOURCE_OFFSET)] ?? "usb";
    return source.startsWith("spdif") ? "spdif" : source;
  }

  /** Interrupts the audio. Without a cause, it is the usual one for the input in use. */
  dropOut(ms: number, cause: Cause = this.receiver === "usb" ? "host" : "cable"): void {
    this.health.dropOut(cause, this.receiver, performance.now() + ms);
    this.emit("record", { event: "dropout", cause, ms });
  }

  get nextWorkAt(): number {
    let dueAt = this.work[0]?.dueAt ?? Infinity;
    for (const work of this.waiting.values()) dueAt = Math.min(dueAt, work.dueAt);
    return Math.max(this.busyUntil, dueAt);
  }

  /** Runs the deferred work that is due by `time`. */
  catchUp(time: number): void {
    for (let start = this.nextWorkAt; start <= time; start = this.nextWorkAt) {
      const next = this.takeWork(start);
      const { sectors } = next.run(start);
      this.blackoutStart = start + next.waitMs;
      this.busyUntil = this.blackoutStart + sectors * SECTOR_MS;
      if (sectors > 0) this.emit("record", { event: "flash", sectors });
      this.emit("stalled", start, this.busyUntil - start);
      this.emit("changed", "work");
    }
  }

  /** Cuts the power and restores it. Only flash is kept, and work that had not run is lost. */
  powerCycle(offMs = 0, now = performance.now()): void {
    const { memory } = this;
    this.catchUp(now);
    this.work = [];
    this.waiting.clear();
    this.seq =
      this.clipBits =
      this.uartResult =
      this.busyUntil =
      this.blackoutStart =
      this.bulkLockedUntil =
        0;
    this.bootedAt = now + offMs;
    this.health = new AudioHealth();
    this.tone = new ToneGenerator();
    if (memory.startup[0] === 0) memory.active = memory.startup.readUInt8(1);
    const preset = this.damagedSlots.has(memory.active) ? null : (memory.slots[memory.active] ?? null);
    boot(this.model, memory, preset);
    const source = preset?.[SOURCE_OFFSET] ?? USB;
    if (isSourceEnabled(this.board, source)) memory.live[SOURCE_OFFSET] = source;
    if (this.model.usbResetsVolume && memory.live[SOURCE_OFFSET] === USB)
      FORK_USB_VOLUME.copy(memory.live, PARAMETERS.volume.offset(0));
    this.emit("record", { event: "restart", slot: memory.active + 1 });
    this.emit("restarted", offMs);
    this.emit("changed", "restart");
  }

  /** The firmware stops after `afterMs`. It starts again some time later, as if it had been copied to the drive. */
  enterBootloader(now: number, afterMs: number): void {
    const run = (start: number) => {
      this.powerCycle(BOOTLOADER_MS, start);
      return { sectors: 0 };
    };
    this.work.push({ dueAt: now + afterMs, waitMs: 0, run });
    this.emit("scheduled");
  }

  /** Changes live bytes, and announces it if any differ. */
  store(offset: number, bytes: Buffer, source: ChangeSource): void {
    if (bytes.compare(this.memory.live, offset, offset + bytes.length) === 0) return;
    bytes.copy(this.memory.live, offset);
    const head = [offset & 0xff, offset >> 8, bytes.length, 0, SOURCES.indexOf(source), 0, 0, 0];
    this.notify(NotifyEvent.PARAM_CHANGED, [...head, ...bytes]);
    this.emit("changed", "write");
  }

  /** Makes a change, after which the channels that had their default names have their new default names. */
  renamingChannels(change: () => void): void {
    const { chip } = this.model;
    const { live } = this.memory;
    const parameter = PARAMETERS.channelName;
    const unnamed = range(chip.inputs + chip.outputs).filter(
      (address) =>
        decodeName(recordIn(live, { parameter, address })) === defaultChannelName(chip, live, address),
    );
    change();
    for (const channel of unnamed)
      this.store(parameter.offset(channel), paddedName(defaultChannelName(chip, live, channel)), "unknown");
  }

  load(index: number, now: number): void {
    this.wait("load", now + this.fadeMs(), (start) => this.runLoad(index, start));
  }

  /** The source changes once the audio has faded, and reads give the old one until then. */
  selectSource(source: number, now: number, afterMs = this.fadeMs()): void {
    if (source === this.memory.live[SOURCE_OFFSET]) return;
    this.wait("source", now + afterMs, () => {
      if (source === this.memory.live[SOURCE_OFFSET] || !isSourceEnabled(this.board, source))
        return { sectors: 0 };
      this.renamingChannels(() => this.store(SOURCE_OFFSET, Buffer.of(source), "unknown"));
      this.health.resetReceivers();
      if (source === USB && this.model.usbResetsVolume)
        this.store(PARAMETERS.volume.offset(0), FORK_USB_VOLUME, "unknown");
      return { sectors: 0 };
    });
  }

  save(index: number, now: number): void {
    this.writeFlash(now, this.slotSectors(), () => {
      this.memory.slots[index] = Buffer.from(this.memory.live);
      this.memory.active = index;
      this.damagedSlots.delete(index);
    });
  }

  delete(index: number, now: number): void {
    this.writeFlash(now, this.slotSectors(), () => {
      this.memory.slots[index] = null;
      this.memory.names[index] = paddedName("");
      if (index === this.memory.active) restore(this.model, this.memory, null, false);
    });
  }

  factoryReset(now: number): void {
    this.writeFlash(now, 0, () => {
      restore(this.model, this.memory, null, false);
      this.tone.stop("preset", now);
      this.invalidate("factory-reset");
    });
  }

  applyBulk(block: Buffer, now: number): void {
    this.emit("record", { event: "hazard", what: "bulk SET" });
    this.writeFlash(now, 1, () => {
      block.copy(this.memory.live);
      clampBands(this.model, this.memory.live);
      this.invalidate("bulk");
    });
  }

  /** Mutes the audio and makes a stored change, all before the request's reply leaves. */
  writeFlash(now: number, sectors: number, change: () => void): void {
    const run = () => {
      change();
      return { sectors };
    };
    this.work.push({ dueAt: now, waitMs: this.fadeMs() + (this.model.audio ? MUTE_SETTLE_MS : 0), run });
    this.emit("scheduled");
  }

  private wait(what: "load" | "source", dueAt: number, run: Work["run"]): void {
    this.waiting.set(what, { dueAt, waitMs: 0, run });
    this.emit("scheduled");
  }

  private takeWork(start: number): Work {
    if (this.work[0] && this.work[0].dueAt <= start) return this.work.shift() as Work;
    const [what, work] = [...this.waiting].find(([, { dueAt }]) => dueAt <= start) as [
      "load" | "source",
      Work,
    ];
    this.waiting.delete(what);
    return work;
  }

  private holdMs(): number {
    const { live } = this.memory;
    return live[DAC_MUTE_OFFSET] ? live.readUInt16LE(DAC_MUTE_OFFSET + 4) : 0;
  }

  private slotSectors(): number {
    return this.model.chip.name === "RP2040" ? 2 : 3;
  }

  private fadeMs(): number {
    const { live } = this.memory;
    const delays = range(this.model.chip.outputs).map(
      (output) => live.readFloatLE(PARAMETERS.outputDelay.offset(output)) || 0,
    );
    return this.holdMs() + (this.model.audio ? Math.min(LONGEST_FADE_MS, FADE_MS + Math.max(...delays)) : 0);
  }

  private runLoad(index: number, start: number): { sectors: number } {
    const slot = this.memory.slots[index] ?? null;
    const isDamaged = this.damagedSlots.has(index);
    this.tone.stop("preset", start);
    if (!isDamaged) {
      if (!slot) this.emit("record", { event: "hazard", what: "load of an empty slot" });
      restore(this.model, this.memory, slot, this.memory.masterVolumeInPresets);
      // The audio has faded already, but the switch waits for the DAC mute's hold a second time.
      if (slot) this.selectSource(slot.readUInt8(SOURCE_OFFSET), start + SECTOR_MS, this.holdMs());
      this.memory.active = index;
      this.emit("record", { event: "load", slot: index + 1 });
    }
    this.notify(NotifyEvent.PRESET_LOADED, [index, 0, 0, 0]);
    this.invalidate("preset");
    return { sectors: isDamaged ? 0 : 1 };
  }

  private invalidate(source: ChangeSource): void {
    this.notify(NotifyEvent.BULK_INVALIDATED, [SOURCES.indexOf(source), 0, 0, 0]);
  }

  private notify(event: number, body: number[]): void {
    this.seq = (this.seq + 1) & 0xff;
    this.emit("notification", Buffer.of(NOTIFY_VERSION, event, 0, this.seq, ...body));
  }
}
