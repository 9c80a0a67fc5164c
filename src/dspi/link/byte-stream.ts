import type { Failure } from "../../core/failure.ts";

/** A stream of bytes to and from the device's UART. */
export interface ByteStream {
  readonly byteMs: number;
  write(bytes: Buffer): void;
  close(): Promise<void>;
}

export interface StreamListener {
  /** The listener may keep `bytes`. */
  data(bytes: Buffer): void;
  /**
   * Called at most once, and never after `close`. The stream must still be closed. `refusal` is given
   * where the far end never let us reach the device.
   */
  lost(reason: string, refusal?: Failure): void;
}

export type OpenStream = (listener: StreamListener) => Promise<ByteStream>;

/** 8N1 takes ten bits a byte. */
export const byteMsAt = (baud: number) => 10_000 / baud;
