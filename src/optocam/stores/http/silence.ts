// The kernel, a tunnel or a proxy takes megabytes at once and may need minutes to pass them on.
// Node shows nothing of that, so a slow upload would look like a stalled one.
import { readFileSync } from "node:fs";
import type { Socket } from "node:net";
import { unless } from "../../../core/errno.ts";

const LOOK_MS = 1000;
const PING_EVERY_LOOKS = 3;
/** Bytes that have left our sight get as long as they would need at this speed, up to the limit. */
const SLOWEST_BYTES_PER_MS = 16;
const LONGEST_UNSEEN_MS = 180_000;
/** In a tunnel, a ping waits behind the upload. Bytes that it has accepted get this speed without any answer. */
const TUNNEL_BYTES_PER_MS = 125;
const LONGEST_IN_TUNNEL_MS = 120_000;

let last = { at: Number.NEGATIVE_INFINITY, table: "" };

/** The length of the socket's send queue, which only Linux tells. */
function unsentBytes(socket: Socket | null): number | undefined {
  const { localPort, remotePort } = socket ?? {};
  if (!localPort || !remotePort) return undefined;
  if (performance.now() - last.at > LOOK_MS / 2) {
    const read = (name: string) => unless(["ENOENT", "EACCES"], () => readFileSync(name, "latin1")) ?? "";
    last = { at: performance.now(), table: read("/proc/net/tcp") + read("/proc/net/tcp6") };
  }
  const [local, remote] = [localPort, remotePort].map((port) => port.toString(16).padStart(4, "0"));
  const hex = new RegExp(`:${local} \\w+:${remote} \\w+ (\\w+):`, "i").exec(last.table)?.[1];
  return hex === undefined ? undefined : Number.parseInt(hex, 16);
}

export interface RequestBody {
  sent: number;
  socket(): Socket | null;
}

/** Finds signs of life for the uploads to one server that have not been answered yet. */
export class SilenceWatch {
  private readonly uploads = new Set<RequestBody>();
  private pinging: Promise<boolean> | undefined;

  /** `ping` tells whether the server answers on another connection. */
  constructor(private readonly ping: () => Promise<boolean>) {}

  /** Gives the way to stop. */
  watch(upload: RequestBody, onLife: () => void): () => void {
    let before = "";
    let silentLooks = 0;
    const look = async () => {
      const unsent = unsentBytes(upload.socket());
      const now = `${upload.sent} ${unsent}`;
      const hasMoved = before !== "" && now !== before;
      before = now;
      silentLooks = hasMoved ? 0 : silentLooks + 1;
      const isPingDue = silentLooks % PING_EVERY_LOOKS === 0 && silentLooks * LOOK_MS < this.allowanceMs;
      // In a fade the bytes stay in our own send queue.
      const tunnelMs = unsent === 0 ? Math.min(upload.sent / TUNNEL_BYTES_PER_MS, LONGEST_IN_TUNNEL_MS) : 0;
      const mayBeInTunnel = silentLooks * LOOK_MS < tunnelMs;
      if (
        (hasMoved || mayBeInTunnel || (isPingDue && (await this.isAnswering()))) &&
        this.uploads.has(upload)
      )
        onLife();
    };
    const timer = setInterval(look, LOOK_MS);
    this.uploads.add(upload);
    return () => {
      clearInterval(timer);
      this.uploads.delete(upload);
    };
  }

  private get allowanceMs(): number {
    const bytes = [...this.uploads].reduce((sum, { sent }) => sum + sent, 0);
    return Math.min(bytes / SLOWEST_BYTES_PER_MS, LONGEST_UNSEEN_MS);
  }

  private isAnswering(): Promise<boolean> {
    this.pinging ??= this.ping().finally(() => {
      this.pinging = undefined;
    });
    return this.pinging;
  }
}
