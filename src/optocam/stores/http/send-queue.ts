// The kernel takes megabytes at once and may need minutes to send them. Node shows nothing of that.
import { readFileSync } from "node:fs";
import type { Socket } from "node:net";
import { unless } from "../../../cli/outcome.ts";

const LOOK_MS = 1000;

let last = { at: Number.NEGATIVE_INFINITY, table: "" };

function unsentBytes({ localPort, remotePort }: Socket): string | undefined {
  if (!localPort || !remotePort) return undefined;
  if (performance.now() - last.at > LOOK_MS / 2) {
    const read = (name: string) => unless(["ENOENT", "EACCES"], () => readFileSync(name, "latin1")) ?? "";
    last = { at: performance.now(), table: read("/proc/net/tcp") + read("/proc/net/tcp6") };
  }
  const [local, remote] = [localPort, remotePort].map((port) => port.toString(16).padStart(4, "0"));
  return new RegExp(`:${local} \\w+:${remote} \\w+ (\\w+):`, "i").exec(last.table)?.[1];
}

/** Calls `onMoved` while Linux reports that the socket's send queue changes. Gives the way to stop. */
export function watchSendQueue(socketOf: () => Socket | null, onMoved: () => void): () => void {
  let before: string | undefined;
  const timer = setInterval(() => {
    const socket = socketOf();
    const now = socket ? unsentBytes(socket) : undefined;
    if (before && now && now !== before) onMoved();
    before = now;
  }, LOOK_MS);
  return () => clearInterval(timer);
}
