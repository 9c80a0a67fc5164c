import { isStoreError, PhotoRefused, StoreFault } from "../store.ts";

export const corruptionFault = (label: string, what: string) =>
  new StoreFault(`The store ${label} ${what}.`, {
    hint: "Check its free space, and any proxy in front of it. Nothing is lost.",
    maybePhoto: true,
    isFull: true,
  });

const mayBeName = (error: unknown): error is StoreFault | PhotoRefused =>
  isStoreError(error) && error.maybeName;

/** Gives undefined if `looking` fails for what may be the photo's name. The upload then finds out whose fault it is. */
export const unlessNameRefused = <T>(looking: Promise<T>) =>
  looking.catch((error) => (mayBeName(error) ? undefined : Promise.reject(error)));

/**
 * Runs `step`, which uses a photo's name. If that fails, `withPlainName` tries the same with a harmless name,
 * and then `step` runs again. If only the photo's name failed, both times, the name is known to be the cause.
 */
export async function detectRefusedName<T>(
  step: () => Promise<T>,
  withPlainName: () => Promise<boolean>,
): Promise<T> {
  try {
    return await step();
  } catch (first) {
    if (!mayBeName(first) || !(await withPlainName().catch(() => false))) throw first;
    return step().catch((again) => {
      if (!mayBeName(again) || again.status !== first.status) throw again;
      throw new PhotoRefused("name", `${again.message} It takes other names.`, {
        hint: "Rename the photo, or see the server's rules for names and extensions.",
        isCertain: true,
      });
    });
  }
}
