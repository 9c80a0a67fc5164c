// What fetching needs from a camera, whichever way it is reached.
import { Failure } from "../../core/failure.ts";

/** A camera that says nothing for this long is taken to be off. What has arrived is kept, so giving up is cheap. */
export const SILENCE_MS = 10_000;

/** Times are in whole seconds, by the camera's clock. */
export interface RemoteFile {
  /** The path below the camera's photo folder. It comes from outside, so check it before use. */
  name: string;
  size: number;
  mtime: number;
  /** Moves at every change, even one that keeps the size and the date. The gallery does not tell it. */
  ctime?: number | undefined;
}

export interface Listing {
  /** Differs whenever any file does. */
  digest: string;
  /** The camera's clock before it looked. */
  now: number;
  /** Empty if the digest is the one that the caller had. */
  files: RemoteFile[];
  /** What the camera could not list. */
  problems: string[];
}

export type ReadResult =
  /** `sha256` is of the whole file, and made on the camera. */
  | { status: "sent"; sha256?: string | undefined }
  /** Removed or replaced since it was listed. */
  | { status: "changed" }
  | { status: "unreadable"; reason: string };

/** One connection. Calls may overlap, and the camera serves them one at a time. After a rejection, close it. */
export interface SourceConnection {
  list(knownDigest?: string): Promise<Listing>;
  /** Gives `onData` the file from `offset` to its end. An error from `onData` rejects the call. */
  read(file: RemoteFile, offset: number, onData: (chunk: Buffer) => void): Promise<ReadResult>;
  /** Has the camera hash a file without sending it. Absent where the camera makes no hashes. */
  hash?(file: RemoteFile): Promise<ReadResult>;
  /** Rejects every call under way. */
  close(): void;
}

export interface Source {
  /** The address, without a password. */
  label: string;
  /** How long `work` pauses between looks. */
  pollMs: number;
  /** `signal` ends the attempt to connect, and not the connection. */
  connect(signal: AbortSignal): Promise<SourceConnection>;
}

/** The camera is off or out of range, which is the normal case and needs nobody. */
export class CameraAway extends Failure {
  constructor(label: string, reason: string) {
    super("unreachable", `The camera at ${label} is off or out of reach: ${reason}`, {
      fields: { reason: "camera_away" },
      hint: "Nothing is lost. If it is on, check its Wi-Fi and the address in --from.",
    });
  }
}

/** Not so for a camera that is off, or a folder that another run is fetching into. */
export const needsPerson = (fault: unknown): fault is Failure =>
  fault instanceof Failure && !(fault instanceof CameraAway) && fault.outcome !== "busy";

export const silentFor = (ms: number) => `it has not answered for ${Math.round(ms / 1000)} s`;
