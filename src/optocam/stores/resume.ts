// Going on with an interrupted upload, on any store that can write to the middle of a file.
import { readState, writeState } from "../local/state.ts";
import { type Content, StoreFault, type Transfer } from "./store.ts";

/** A smaller file is sent again whole: looking for its part would cost more than it saves. */
export const RESUME_BYTES = 1_000_000;

const PROGRESS_FILE = "read-backs.json";
const SAVE_EVERY_MS = 10_000;
const MOST_REMEMBERED = 16;

/** A file in the store that can be compared with a photo. */
export interface ReadableFile {
  /** Names this file and the content that it should have, from one run to the next. */
  id: string;
  /** Calls `take` with the bytes from `from` up to `to`. Stops with whatever `take` throws. */
  read(from: number, to: number, take: (chunk: Buffer) => Promise<void>): Promise<unknown>;
  /** The hash of the whole file, if the server can compute it. */
  sha256?(): Promise<string | undefined>;
}

/** A temporary file that holds the start of one photo. Its name depends on the photo's hash. */
export interface Part extends ReadableFile {
  /** Writes the photo's bytes from `from` to the end, and syncs the file where the store can. */
  write(from: number): Promise<void>;
}

/** Whether a part is worth keeping after `error`. One that fills the disk, or whose photo has changed, is not. */
export const shouldKeepPart = (error: unknown, { signal }: Transfer) =>
  signal.aborted || (error instanceof StoreFault && !error.isFull);

/**
 * Completes a part that already has `length` bytes. A power cut can leave anything in those, so they are
 * compared with the photo, and written again from the first that differs. That is done last, so that
 * an upload which takes many attempts is read back once.
 */
export async function completePart(part: Part, length: number, content: Content, transfer: Transfer) {
  if (length < content.size) saveProgress(part.id, undefined);
  transfer.onResume?.(length);
  await part.write(length);
  if (length === 0) return;
  transfer.onSent?.();
  const damagedAt = await firstDifference(part, length, content, transfer);
  if (damagedAt === undefined) return;
  transfer.onResume?.(damagedAt);
  await part.write(damagedAt);
}

class Differs extends Error {}

/**
 * Where the first `length` bytes of `file` begin to differ from `content`, or undefined if they do not.
 * A comparison that the link interrupts goes on from the same place the next time.
 */
export async function firstDifference(
  file: ReadableFile,
  length: number,
  content: Content,
  transfer: Transfer,
) {
  let checked = savedProgress()[file.id] ?? 0;
  if ((await file.sha256?.()) === content.sha256) checked = length;
  const local = (content.unthrottled ?? content).chunks(checked)[Symbol.asyncIterator]();
  let expected: Buffer = Buffer.alloc(0);
  let savedAt = performance.now();
  const compare = async (chunk: Buffer) => {
    transfer.signal.throwIfAborted();
    transfer.onProgress(0);
    for (let rest = chunk; rest.length > 0 && checked < length; ) {
      if (expected.length === 0) expected = (await local.next()).value;
      const bytes = Math.min(rest.length, expected.length);
      if (expected.compare(rest, 0, bytes, 0, bytes) !== 0) throw new Differs();
      [rest, expected] = [rest.subarray(bytes), expected.subarray(bytes)];
      checked += bytes;
    }
    if (performance.now() - savedAt < SAVE_EVERY_MS) return;
    savedAt = performance.now();
    saveProgress(file.id, checked);
  };
  try {
    if (checked < length) await file.read(checked, length, compare);
  } catch (error) {
    if (!(error instanceof Differs)) {
      saveProgress(file.id, checked);
      throw error;
    }
  } finally {
    await local.return?.();
  }
  saveProgress(file.id, undefined);
  return checked < length ? checked : undefined;
}

const savedProgress = () => readState<{ checked: Record<string, number> }>(PROGRESS_FILE)?.checked ?? {};

function saveProgress(id: string, bytes: number | undefined): void {
  const { [id]: before, ...others } = savedProgress();
  if (before === (bytes || undefined)) return;
  const kept = Object.fromEntries(Object.entries(others).slice(1 - MOST_REMEMBERED));
  writeState(PROGRESS_FILE, { checked: bytes ? { ...kept, [id]: bytes } : kept });
}
