// Whose fault a refused SFTP request is. The protocol has only a few statuses, so much is merely a "Failure".
import { NOTHING_LOST, PhotoRefused, StoreFault } from "../store.ts";

/** From draft-ietf-secsh-filexfer-02. OpenSSH answers `badMessage` to a name that the disk cannot hold. */
export const STATUS = { endOfFile: 1, noSuchFile: 2, denied: 3, failure: 4, badMessage: 5, unsupported: 8 };

const HINTS = {
  [STATUS.noSuchFile]:
    "Check the path in --to. It is the path that 'sftp' shows, which on a NAS may differ from the shell's.",
  [STATUS.denied]:
    "Let this user read and write there. The path in --to is absolute; begin it with /~/ for the home folder.",
  [STATUS.failure]: `Check the store's free space and quota. ${NOTHING_LOST}`,
};

/** The server answered a request with an error status. */
export class SftpRefusal extends StoreFault {
  constructor(label: string, what: string, status: number, text: string) {
    // A full disk is the usual cause of a plain failure.
    const isFull = status === STATUS.failure;
    super(`The store ${label} refused ${what}: ${text.slice(0, 200)}.`, {
      hint: HINTS[status] ?? "See the server's log.",
      ...{ status, isFull, maybePhoto: isFull },
    });
  }
}

export class ConnectionLost extends StoreFault {}

/** Runs `step` once more, on a new connection, if the old one breaks under it. */
export const againIfLost = <T>(step: () => Promise<T>) =>
  step().catch((error) => (error instanceof ConnectionLost ? step() : Promise.reject(error)));

/** Gives undefined if the server refuses `request`: with one of these statuses, or with any. */
export const unlessRefused = <T>(request: Promise<T>, ...statuses: number[]) =>
  request.catch((error) => {
    if (error instanceof SftpRefusal && (statuses.length === 0 || statuses.includes(error.status ?? 0)))
      return undefined;
    throw error;
  });

export const nameRefusal = (message: string, status: number | undefined, isCertain: boolean) =>
  new PhotoRefused(`sftp-${status}`, message, {
    hint: "Check the permissions in the store, and the names that its file system allows.",
    isCertain,
  });
