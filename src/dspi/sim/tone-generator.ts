// The simulated test signal generator. It keeps the firmware's state and timing, and makes no sound.
import { SIGNAL_TYPES, STOP_REASONS, TONE_COMMANDS, TONE_STATES } from "../protocol/tone.ts";

const SWEEPS = [4, 5, 6];
const PATTERNS = [7, 8, 9, 10, 14];
const USUAL_PERIOD_MS = 500;

/** Infinity where the settings give it no end. Patterns other than the polarity pulse take their usual period. */
function lengthMs(config: Buffer): number {
  const [type, durationMs, repeats] = [config.readUInt8(1), config.readUInt32LE(12), config.readUInt16LE(16)];
  const periodMs = (type === SIGNAL_TYPES.polarity && config.readFloatLE(24)) || USUAL_PERIOD_MS;
  const ms = SWEEPS.includes(type)
    ? durationMs * repeats
    : PATTERNS.includes(type)
      ? periodMs * repeats
      : durationMs;
  return ms || Infinity;
}

export class ToneGenerator {
  config: Buffer | undefined;
  private startedAt = 0;
  private endsAt = 0;
  private stopReason: (typeof STOP_REASONS)[number] = "none";

  isPlaying(now = performance.now()): boolean {
    return now < this.endsAt;
  }

  /** Gives how long it will play. */
  start(config: Buffer, now: number): number {
    this.startedAt = now;
    this.endsAt = now + lengthMs(config);
    this.stopReason = "completed";
    return lengthMs(config);
  }

  stop(reason: "host" | "preset", now: number): void {
    if (reason === "preset") this.config = undefined;
    if (!this.isPlaying(now)) return;
    this.endsAt = now;
    this.stopReason = reason;
  }

  status(now: number): Buffer {
    const isPlaying = this.isPlaying(now);
    const reply = Buffer.alloc(TONE_COMMANDS.status.size);
    reply.set([1, isPlaying ? TONE_STATES.running : TONE_STATES.idle, this.config?.[1] ?? 0, 0xff]);
    reply.writeUInt32LE(Math.max(0, Math.min(now, this.endsAt) - this.startedAt) >>> 0, 4);
    reply[10] = isPlaying ? 0 : STOP_REASONS.indexOf(this.stopReason);
    return reply;
  }
}
