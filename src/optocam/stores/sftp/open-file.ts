// Reading and writing one open file, with many requests on their way at once.
import type { Stats } from "ssh2";
import type { Transfer } from "../store.ts";
import { STATUS, unlessRefused } from "./faults.ts";
import type { Session } from "./session.ts";

/** Every server takes this much in one request, and it fits one SSH packet. */
const PIECE_BYTES = 30 * 1024;
/** Bounds the memory of a download whose reader is slow. */
const MOST_PIECES_AHEAD = 32;

/** The flags of an open request. Neither way of writing truncates a file. */
export const OPEN = { read: 0x01, writeOrCreate: 0x02 | 0x08, createNew: 0x02 | 0x08 | 0x20 };

export class OpenFile {
  private closing: Promise<void> | undefined;

  private constructor(
    private readonly session: Session,
    private readonly handle: Buffer,
    private readonly name: string,
    private readonly transfer: Transfer,
  ) {}

  static async open(session: Session, path: string, flags: number, transfer: Transfer): Promise<OpenFile> {
    const handle = await session.request<Buffer>(`to open ${path}`, transfer, (sftp, done) =>
      sftp.open(path, flags, done),
    );
    return new OpenFile(session, handle, path, transfer);
  }

  /**
   * Resolves once every request has been sent. Each of `answers` settles when the server has answered one.
   * A server handles the requests for one file in order, so a sync or a close may follow at once.
   */
  async write(chunks: AsyncIterable<Buffer>, from: number): Promise<{ answers: Promise<unknown> }> {
    const { session, handle, transfer } = this;
    const unanswered = new Set<Promise<unknown>>();
    let failure: unknown;
    let position = from;
    for await (const chunk of chunks) {
      for (let at = 0; at < chunk.length; at += PIECE_BYTES) {
        const bytes = Math.min(PIECE_BYTES, chunk.length - at);
        const release = await session.uploads.reserve(bytes);
        if (failure || transfer.signal.aborted) {
          release();
          throw failure ?? transfer.signal.reason;
        }
        // ssh2 copies the bytes before it returns, so the chunk may be reused.
        const answer = session
          .request(`to write ${this.name}`, transfer, (sftp, done) =>
            sftp.write(handle, chunk, at, bytes, position, (error) => done(error)),
          )
          .then(
            () => transfer.onProgress(bytes),
            (error) => {
              failure ??= error;
            },
          )
          .finally(() => {
            unanswered.delete(answer);
            release();
          });
        unanswered.add(answer);
        position += bytes;
      }
    }
    return { answers: Promise.all(unanswered).then(() => failure && Promise.reject(failure)) };
  }

  /** Calls `take` with the bytes from `from` up to `to` or the end of the file, in order. */
  async read(from: number, to: number, take: (chunk: Buffer) => unknown): Promise<void> {
    const ahead: Promise<Buffer>[] = [];
    for (let asked = from, taken = from; taken < to; ) {
      for (; asked < to && ahead.length < MOST_PIECES_AHEAD; asked += PIECE_BYTES) {
        const piece = this.readPiece(asked, Math.min(PIECE_BYTES, to - asked));
        piece.catch(() => {});
        ahead.push(piece);
      }
      const piece = (await ahead.shift()) as Buffer;
      this.transfer.signal.throwIfAborted();
      if (piece.length > 0) await take(piece);
      if (piece.length < PIECE_BYTES) return;
      taken += piece.length;
    }
  }

  async size(): Promise<number> {
    const stats = await this.session.request<Stats>(`to describe ${this.name}`, this.transfer, (sftp, done) =>
      sftp.fstat(this.handle, done),
    );
    return stats.size;
  }

  /** A server that keeps no dates is no reason to refuse a photo. The protocol has 32 bits of whole seconds. */
  async setDate(mtimeMs: number | undefined): Promise<void> {
    const seconds = Math.floor((mtimeMs ?? -1) / 1000);
    if (seconds < 0 || seconds >= 2 ** 32) return;
    await unlessRefused(
      this.session.request(`to date ${this.name}`, this.transfer, (sftp, done) =>
        sftp.futimes(this.handle, seconds, seconds, done),
      ),
    );
  }

  /** False if the server cannot sync. */
  async sync(): Promise<boolean> {
    const syncing = this.session.request(`to sync ${this.name}`, this.transfer, (sftp, done) =>
      sftp.ext_openssh_fsync(this.handle, done),
    );
    return (
      (await unlessRefused(
        syncing.then(() => true),
        STATUS.unsupported,
        STATUS.badMessage,
        STATUS.denied,
      )) ?? false
    );
  }

  /** May be called again. Some servers report a failed write only here. */
  close(): Promise<void> {
    this.closing ??= this.session.request(`to close ${this.name}`, this.transfer, (sftp, done) =>
      sftp.close(this.handle, done),
    );
    return this.closing;
  }

  /** Runs `step`, and then closes the file without waiting for the answer. */
  async use<T>(step: (file: OpenFile) => Promise<T>): Promise<T> {
    try {
      return await step(this);
    } finally {
      this.close().catch(() => {});
    }
  }

  /** Shorter than `length` only at the end of the file. */
  private async readPiece(position: number, length: number): Promise<Buffer> {
    const release = await this.session.downloads.reserve(length);
    const buffer = Buffer.allocUnsafe(length);
    let filled = 0;
    try {
      while (filled < length && !this.closing) {
        const bytes = await this.session.request<number>(
          `to read ${this.name}`,
          this.transfer,
          (sftp, done) => sftp.read(this.handle, buffer, filled, length - filled, position + filled, done),
        );
        if (!bytes) break;
        filled += bytes;
      }
      return buffer.subarray(0, filled);
    } finally {
      release();
    }
  }
}
