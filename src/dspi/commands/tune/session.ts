// What `dspi tune` knows of the device, and the loop that runs its keys' actions one at a time.
import type { Screen } from "../../../cli/screen.ts";
import { Failure } from "../../../core/failure.ts";
import { pause } from "../../../core/wait.ts";
import type { Levels } from "../../device/diagnostics/levels.ts";
import type { DeviceStatus } from "../../device/diagnostics/status.ts";
import type { SettingReading } from "../../device/settings/read.ts";
import type { RunJob } from "../../owner/jobs.ts";
import { USUAL_SAMPLE_RATE } from "../../protocol/filters/response.ts";

const METERS_EVERY_MS = 100;
/** Other clients and controllers change the device too. */
const REREAD_EVERY_MS = 3000;

/** Gives a line for the screen. */
type Action = () => Promise<string>;

/** Tuning bands, or comparing two EQs. */
export interface Mode {
  title(): string;
  /** The lines that explain the keys. */
  help: string[];
  /** The band that the keys move, counted from 1. */
  band?: number;
  /** Shown in place of the last message until the next key. */
  question?: string | undefined;
  onKey(key: string): void;
  /** What is live: `text` for the person who leaves, and the other fields for `--json`. */
  summary(): { text: string; [field: string]: unknown };
}

export class TuneSession {
  status!: DeviceStatus;
  levels: Levels | undefined;
  message = "";
  private readonly settings = new Map<string, SettingReading>();
  private readonly waiting = new Map<string, Action>();
  private wake = new AbortController();
  private readAt = 0;

  /** `poll` runs jobs at low priority. */
  constructor(
    private readonly poll: RunJob,
    private readonly chosen: string[],
  ) {}

  get readings(): SettingReading[] {
    return [...this.settings.values()];
  }

  /** The chosen channels by this device's numbers, so `output.9` for `output.pdm`. */
  get channels(): string[] {
    return [...this.settings.keys()].flatMap((name) => /^(.*)\.band\.1$/.exec(name)?.[1] ?? []);
  }

  get sampleRate(): number {
    return this.status.sample_rate || USUAL_SAMPLE_RATE;
  }

  valuesOf(setting: string) {
    return this.settings.get(setting)?.values ?? {};
  }

  async readAll(): Promise<void> {
    this.status = await this.poll("status", undefined);
    await this.read(["eq-bypass", ...this.chosen]);
    this.readAt = performance.now();
  }

  /** Refuses once something else has loaded another slot, since a key was meant for this one. */
  async requireSlot(slot: number, consequence: string): Promise<void> {
    this.status = await this.poll("status", undefined);
    if (this.status.active !== slot)
      throw new Failure("invalid", `Slot ${this.status.active} has been loaded meanwhile. ${consequence}`);
  }

  /** Reads again those of the changed settings that the screen shows. */
  readChanged(changes: { setting: string }[]): Promise<void> {
    return this.read(changes.map(({ setting }) => setting).filter((name) => this.settings.has(name)));
  }

  /** An action replaces a waiting one of its name, so that a held key stops acting as soon as it is let go. */
  request(name: string, action: Action): void {
    this.waiting.set(name, action);
    this.wake.abort();
  }

  /** Ends once the screen is left and the keys pressed before that have acted. A lost link is thrown. */
  async run({ signal, redraw }: Screen): Promise<void> {
    signal.addEventListener("abort", () => this.wake.abort());
    while (!signal.aborted || this.waiting.size > 0) {
      this.wake = new AbortController();
      const [next] = this.waiting;
      if (next) await this.act(...next);
      else if (performance.now() - this.readAt > REREAD_EVERY_MS) await this.readAll();
      else this.levels = await this.poll("levels", undefined);
      redraw();
      if (!next) await pause(METERS_EVERY_MS, this.wake.signal);
    }
  }

  private async act(name: string, action: Action): Promise<void> {
    this.waiting.delete(name);
    this.message = await action().catch((error) => {
      // A refusal has changed nothing. Anything else leaves the screen in doubt, and needs its whole message.
      if (error instanceof Failure && error.outcome === "invalid") return error.message;
      throw error;
    });
  }

  private async read(names: string[]): Promise<void> {
    if (names.length === 0) return;
    for (const reading of (await this.poll("readSettings", { names })).readings)
      this.settings.set(reading.setting, reading);
  }
}
