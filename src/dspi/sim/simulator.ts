import { byteMsAt } from "../link/byte-stream.ts";
import { type Chip, RP2350 } from "../protocol/chips.ts";
import type { Dialect } from "../protocol/frames.ts";
import { decodeUartConfig, encodeUartConfig } from "../protocol/settings/uart-config.ts";
import { type ChangeCause, Core } from "./core.ts";
import { type Fault, Faults } from "./faults.ts";
import { type Memory, newMemory, sampleMemory } from "./memory.ts";
import { loadMemory, saveMemory } from "./memory-file.ts";
import { SimulatedUart } from "./uart.ts";

export interface SimulatorOptions {
  dialect?: Dialect;
  chip?: Chip;
  baud?: number;
  /** Without pacing, bytes take no time. */
  paced?: boolean;
  audio?: boolean;
  notify?: boolean;
  /** False for a device as it ships. */
  uartEnabled?: boolean;
  /** With no presets, rather than the three samples. */
  isNew?: boolean;
  /** What its flash holds, in place of either. It starts as from a power cycle. */
  memory?: Memory | undefined;
  /** As one fork of the firmware does, set the user volume to -20 dB whenever USB becomes the source. */
  usbResetsVolume?: boolean;
  faults?: Fault[];
  seed?: number;
  /** Where the device's memory is kept between runs. */
  stateFile?: string;
}

const SAVE_DELAY_MS = 200;

/** A whole simulated DSPi. */
export class Simulator {
  readonly core: Core;
  readonly faults: Faults;
  readonly uart: SimulatedUart;
  private pendingSave: NodeJS.Timeout | undefined;

  constructor(private readonly options: SimulatorOptions = {}) {
    const {
      dialect = "paged",
      chip = RP2350,
      baud = 115_200,
      paced = true,
      audio = true,
      usbResetsVolume = false,
      stateFile,
    } = options;
    const saved = stateFile ? loadMemory(stateFile) : undefined;
    const memory = {
      ...(options.memory ?? (options.isNew ? newMemory : sampleMemory)(dialect, chip)),
      ...saved,
    };
    if (!saved) {
      const uart = { enabled: options.uartEnabled ?? true, notify: options.notify ?? false, baud };
      memory.uartConfig = encodeUartConfig({ ...decodeUartConfig(memory.uartConfig), ...uart });
    }
    this.core = new Core({ dialect, chip, audio, usbResetsVolume }, memory);
    if (options.memory) this.core.powerCycle();
    this.faults = new Faults(options.seed);
    for (const fault of options.faults ?? []) this.faults.add(fault);
    this.uart = new SimulatedUart(this.core, this.faults, paced ? byteMsAt(baud) : 0);
    this.core.on("changed", () => {
      if (stateFile) this.pendingSave ??= setTimeout(() => this.saveNow(), SAVE_DELAY_MS);
    });
  }

  /** Calls `listener` with a copy of the live state, as a bulk block, each time that it has changed. */
  watchLive(listener: (live: Buffer, cause: ChangeCause) => void): void {
    const { live } = this.core.memory;
    let last = Buffer.from(live);
    this.core.on("changed", (cause) => {
      if (cause !== "restart" && live.equals(last)) return;
      last = Buffer.from(live);
      listener(last, cause);
    });
  }

  stop(): void {
    this.uart.stop();
    this.saveNow();
  }

  saveNow(): void {
    if (!this.pendingSave) return;
    clearTimeout(this.pendingSave);
    this.pendingSave = undefined;
    if (this.options.stateFile) saveMemory(this.options.stateFile, this.core.memory);
  }
}
