import { closeSync } from "node:fs";
import type { Content, Transfer } from "../store.ts";
import { disk, setFileDate, writeAll } from "./disk.ts";

const SMALLEST_BURST = 16 * 1024;
const LARGEST_BURST = 8 * 1024 * 1024;
const BURST_MS = 1000;
/** Well inside the deadline for a stall. */
const LONGEST_BURST_MS = 4000;

/**
 * Writes and syncs files in bursts of about a second. The kernel takes a write at once and does the work
 * in fsync, which shows no progress, so one fsync for a whole photo makes a slow mount look frozen.
 */
export class SyncedWriter {
  private burstBytes: number;
  /** What even the smallest burst takes. */
  private latencyMs = 0;

  constructor(private readonly mayBeRemote: boolean) {
    this.burstBytes = mayBeRemote ? SMALLEST_BURST : LARGEST_BURST;
  }

  /** Writes the bytes from `from` on. Only a file that is written from its start is given the photo's date. */
  async fillAndClose(fd: number, content: Content, transfer: Transfer, from = 0): Promise<void> {
    let isSynced = false;
    try {
      await this.fill(fd, content, transfer, from);
      isSynced = true;
    } finally {
      // On a local disk, closing a synced file cannot block, and costs far less than a trip to another thread.
      if (isSynced && !this.mayBeRemote) closeSync(fd);
      else await disk.close(fd);
    }
  }

  private async fill(
    fd: number,
    content: Content,
    { signal, onProgress }: Transfer,
    from: number,
  ): Promise<void> {
    let position = from;
    const burst = { bytes: 0, ms: 0 };
    const write = async (pieces: readonly Buffer[], bytes: number) => {
      signal.throwIfAborted();
      const began = performance.now();
      await writeAll(fd, pieces, position);
      position += bytes;
      burst.bytes += bytes;
      burst.ms += performance.now() - began;
      onProgress(bytes);
    };
    const sync = async () => {
      const began = performance.now();
      await disk.fsync(fd);
      this.adjustBurst(burst.bytes, burst.ms + performance.now() - began);
      burst.bytes = burst.ms = 0;
      onProgress(0);
    };
    if (from === 0 && content.inMemory && content.size <= this.burstBytes)
      await write(content.inMemory, content.size);
    else {
      for await (let chunk of content.chunks(from)) {
        while (chunk.length > 0) {
          if (burst.bytes >= this.burstBytes) await sync();
          const piece = chunk.subarray(0, this.burstBytes - burst.bytes);
          chunk = chunk.subarray(piece.length);
          await write([piece], piece.length);
        }
      }
    }
    if (from === 0 && content.mtimeMs !== undefined) {
      // A mount that sends the bytes later would date the file again when it does.
      if (this.mayBeRemote) await sync();
      await setFileDate(fd, content.mtimeMs);
    }
    await sync();
  }

  /** A small burst that was quick mostly measures latency, so only a slow one shrinks the next. */
  private adjustBurst(bytes: number, ms: number): void {
    this.latencyMs = bytes <= SMALLEST_BURST ? ms : Math.min(this.latencyMs, ms);
    // Where every fsync is slow, aiming below its time would shrink the bursts for good and gain nothing.
    const targetMs = Math.min(Math.max(2 * this.latencyMs, BURST_MS), LONGEST_BURST_MS);
    const fitting = Math.round((bytes * targetMs) / Math.max(ms, 1));
    if (ms <= targetMs && fitting <= this.burstBytes) return;
    this.burstBytes = Math.min(Math.max(fitting, SMALLEST_BURST), LARGEST_BURST);
  }
}
