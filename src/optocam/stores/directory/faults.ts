// Whether a system error is the store's fault or a photo's.
import { errorCode } from "../../../core/errno.ts";
import { Failure, messageOf } from "../../../core/failure.ts";
import { shellWord } from "../../../core/text.ts";
import { PhotoRefused, StoreFault } from "../store.ts";

/** Errors that one name or size can cause on a sound disk. */
const REFUSALS = ["EFBIG", "EISDIR", "EACCES", "EPERM", "EXDEV"];
/** Errors that only a name can cause. exFAT under FUSE, and SMB, answer ENOENT to one that they cannot hold. */
export const BAD_NAMES = ["ENAMETOOLONG", "EINVAL", "EILSEQ", "ENOTDIR", "ENOENT"];

export function storeFault(error: unknown, root: string): unknown {
  const code = errorCode(error);
  if (error instanceof Failure || !code) return error;
  const hints: Record<string, string> = {
    ENOENT: `Mount it, or make it with: mkdir -p ${shellWord(root)}`,
    ENOSPC: "Free some space in the store. Nothing is lost.",
    EDQUOT: "Raise the quota in the store. Nothing is lost.",
    EACCES: "Let this user read and write there.",
  };
  return new StoreFault(`Cannot use the store ${root}: ${messageOf(error)}`, {
    hint: hints[code] ?? "Check that its disk is mounted and can be written.",
    maybePhoto: code === "EIO" || code === "EACCES",
    isFull: code === "ENOSPC" || code === "EDQUOT",
    cause: error,
  });
}

/** A `PhotoRefused` if `what` may have caused the error, or else the error as it is. */
export function refusal(error: unknown, what: string, root: string): unknown {
  const code = errorCode(error) ?? "";
  const isCertain = BAD_NAMES.includes(code);
  if (!isCertain && !REFUSALS.includes(code)) return error;
  return new PhotoRefused(code, `The store refused ${what}: ${messageOf(error).split(",")[0]}`, {
    hint: `Check the permissions below ${root}, and the names and sizes that its file system allows.`,
    isCertain,
  });
}
