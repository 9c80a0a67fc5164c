import { EventEmitter } from "node:events";
import { type Chip, range } from "../protocol/chips.ts";
import { clamp } from "../protocol/clamp.ts";
import { MAX_Q, MIN_FREQUENCY, MIN_Q, maxFrequency } from "../protocol/filter-types.ts";
import type { Dialect } from "../protocol/frames.ts";
import { NOTIFY_VERSION, NotifyEvent, SOURCES, type Source } from "../protocol/notifications.ts";
import { PARAMETERS } from "../protocol/parameters.ts";
import { addressesOf, recordIn } from "../protocol/settings.ts";
import { DAC_MUTE_OFFSET, factoryBlock, type Memory, paddedName } from "./memory.ts";

export const SECTOR_MS = 45;
export const SAMPLE_RATE = 48_000;
const FADE_MS = 36;
const LONGEST_FADE_MS = 200;
const MUTE_SETTLE_MS = 30;

export interface Model {
  dialect: Dialect;
  chip: Chip;
  /** With audio playing, a load waits for the fade and its OK comes first. */
  audio: boolean;
}

/** One line of the device's own account of what happened to it. */
export interface SimEvent {
  event: "request" | "load" | "flash" | "overlap" | "damaged" | "hazard" | "fault";
  [detail: string]: string | number | undefined;
}

interface Work {
  dueAt: number;
  /** The main loop waits this long with interrupts on, and then writes `sectors` with them off. */
  waitMs: number;
  run(): { sectors: number };
}

interface CoreEvents {
  record: [SimEvent];
  notification: [packet: Buffer];
  /** There is new work, so `nextWorkAt` has moved. */
  scheduled: [];
  /** The main loop stands still from `start` for `ms`. */
  stalled: [start: number, ms: number];
  changed: [];
}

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
  private readonly work: Work[] = [];
  private waitingLoad: Work | undefined;
  private seq = 0;

  constructor(
    readonly model: Model,
    readonly memory: Memory,
  ) {
    super();
  }

  get nextWorkAt(): number {
    return Math.max(
      this.busyUntil,
      Math.min(this.work[0]?.dueAt ?? Infinity, this.waitingLoad?.dueAt ?? Infinity),
    );
  }

  /** Runs the deferred work that is due by `time`. */
  catchUp(time: number): void {
    for (let start = this.nextWorkAt; start <= time; start = this.nextWorkAt) {
      const isLoad = (this.work[0]?.dueAt ?? Infinity) > start;
      const next = (isLoad ? this.waitingLoad : this.work.shift()) as Work;
      if (isLoad) this.waitingLoad = undefined;
      const { sectors } = next.run();
      this.blackoutStart = start + next.waitMs;
      this.busyUntil = this.blackoutStart + sectors * SECTOR_MS;
      if (sectors > 0) this.emit("record", { event: "flash", sectors });
      this.emit("stalled", start, this.busyUntil - start);
      this.emit("changed");
    }
  }

  /** Changes live bytes, and announces it if any differ. */
  store(offset: number, bytes: Buffer, source: Source): void {
    if (bytes.compare(this.memory.live, offset, offset + bytes.length) === 0) return;
    bytes.copy(this.memory.live, offset);
    const head = [offset & 0xff, offset >> 8, bytes.length, 0, SOURCES.indexOf(source), 0, 0, 0];
    this.notify(NotifyEvent.PARAM_CHANGED, [...head, ...bytes]);
    this.emit("changed");
  }

  /** A second load before the first has run replaces it. */
  load(index: number, now: number): void {
    this.waitingLoad = { dueAt: now + this.fadeMs(), waitMs: 0, run: () => this.runLoad(index) };
    this.emit("scheduled");
  }

  save(index: number, now: number): void {
    this.writeFlash(now, this.slotSectors(), () => {
      this.memory.slots[index] = Buffer.from(this.memory.live);
      this.memory.active = index;
    });
  }

  delete(index: number, now: number): void {
    this.writeFlash(now, this.slotSectors(), () => {
      this.memory.slots[index] = null;
      this.memory.names[index] = paddedName("");
      if (index === this.memory.active) this.restore(null, false);
    });
  }

  factoryReset(now: number): void {
    this.writeFlash(now, 0, () => {
      this.restore(null, false);
      this.invalidate("factory-reset");
    });
  }

  applyBulk(block: Buffer, now: number): void {
    this.emit("record", { event: "hazard", what: "bulk SET" });
    this.writeFlash(now, 1, () => {
      block.copy(this.memory.live);
      this.clampBands();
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

  private slotSectors(): number {
    return this.model.chip.name === "RP2040" ? 2 : 3;
  }

  private fadeMs(): number {
    const { live } = this.memory;
    const holdMs = live[DAC_MUTE_OFFSET] ? live.readUInt16LE(DAC_MUTE_OFFSET + 4) : 0;
    const delays = range(this.model.chip.outputs).map(
      (output) => live.readFloatLE(PARAMETERS.outputDelay.offset(output)) || 0,
    );
    return holdMs + (this.model.audio ? Math.min(LONGEST_FADE_MS, FADE_MS + Math.max(...delays)) : 0);
  }

  private runLoad(index: number): { sectors: number } {
    const slot = this.memory.slots[index] ?? null;
    const isDamaged = this.damagedSlots.has(index);
    if (!isDamaged) {
      if (!slot) this.emit("record", { event: "hazard", what: "load of an empty slot" });
      this.restore(slot, this.memory.masterVolumeInPresets);
      this.memory.active = index;
      this.emit("record", { event: "load", slot: index + 1 });
    }
    this.notify(NotifyEvent.PRESET_LOADED, [index, 0, 0, 0]);
    this.invalidate("preset");
    return { sectors: isDamaged ? 0 : 1 };
  }

  /** Replaces the live state with a preset, or with the factory's, apart from what presets do not hold. */
  private restore(preset: Buffer | null, withMasterVolume: boolean): void {
    const { live } = this.memory;
    const before = Buffer.from(live);
    const keep = (offset: number, size: number) => before.copy(live, offset, offset, offset + size);
    const volume = PARAMETERS.volume.offset(0);
    (preset ?? factoryBlock(this.model.dialect, this.model.chip)).copy(live);
    keep(DAC_MUTE_OFFSET, 16);
    if (!withMasterVolume) keep(PARAMETERS.masterVolume.offset(0), 4);
    if (preset) {
      keep(PARAMETERS.mute.offset(0), 1);
      live.writeFloatLE(Math.floor(live.readFloatLE(volume)), volume);
    } else keep(volume, 4);
    this.clampBands();
  }

  private clampBands(): void {
    for (const address of addressesOf(PARAMETERS.band, this.model.chip)) {
      const band = recordIn(this.memory.live, { parameter: PARAMETERS.band, address });
      const type = band.readUInt8(0);
      if (type === 0 || type > 13 || band[1]) continue;
      band.writeFloatLE(clamp(band.readFloatLE(4), MIN_FREQUENCY, maxFrequency(type, SAMPLE_RATE)), 4);
      band.writeFloatLE(clamp(band.readFloatLE(8), MIN_Q, MAX_Q), 8);
    }
  }

  private invalidate(source: Source): void {
    this.notify(NotifyEvent.BULK_INVALIDATED, [SOURCES.indexOf(source), 0, 0, 0]);
  }

  private notify(event: number, body: number[]): void {
    this.seq = (this.seq + 1) & 0xff;
    this.emit("notification", Buffer.of(NOTIFY_VERSION, event, 0, this.seq, ...body));
  }
}
