// Keeps the store's window from one run to the next. Only a narrow link is remembered: a camera that was on a
// fast one may have been carried anywhere since.
import { Failure } from "../../core/failure.ts";
import { readState, writeState } from "../local/state.ts";
import { FIRST_WINDOW_BYTES, storeWindow, type Window } from "./window.ts";

/** A full card or a damaged file costs only what was learnt, and must not stop the photos. */
function ifPossible<T>(step: () => T): T | undefined {
  try {
    return step();
  } catch (error) {
    if (error instanceof Failure) return undefined;
    throw error;
  }
}

export function rememberedWindow(storeId: string, bytesPerSecond = FIRST_WINDOW_BYTES): Window {
  const file = `links/${storeId}.json`;
  const read = ifPossible(() => readState<{ windowBytes: unknown }>(file))?.windowBytes;
  let saved = typeof read === "number" && read >= 1 ? read : FIRST_WINDOW_BYTES;
  // Saved as it changes, since a power cut ends many runs. Only a change by half or double is worth a write.
  return storeWindow(Math.min(saved, bytesPerSecond), (size) => {
    const windowBytes = Math.min(size, FIRST_WINDOW_BYTES);
    if (windowBytes > saved / 2 && windowBytes < saved * 2) return;
    saved = windowBytes;
    ifPossible(() => writeState(file, { windowBytes }));
  });
}
