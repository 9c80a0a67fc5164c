/** The `ENOENT`-style code of a system error. */
export const errorCode = (error: unknown) => (error as NodeJS.ErrnoException | undefined)?.code;

/** Runs `step`, and gives undefined if it fails with one of these system error codes. */
export function unless<T>(codes: readonly string[], step: () => T): T | undefined {
  try {
    return step();
  } catch (error) {
    if (codes.includes(errorCode(error) ?? "")) return undefined;
    throw error;
  }
}
