import { once } from "node:events";
import { chmodSync, chownSync, linkSync, lutimesSync, mkdirSync, renameSync, unlinkSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { join } from "node:path";
import { unless } from "../../../core/errno.ts";
import { Failure, messageOf } from "../../../core/failure.ts";
import { poll } from "../../../core/wait.ts";
import { lockFolder, removeLockOf, shareWith } from "../../link/serial/lock-file.ts";
import type { Port } from "../port.ts";
import { connectSocket, pidOf, type SocketRole, socketPrefix, socketsFor } from "../socket-path.ts";

const RECHECK_MS = 5;
const GIVE_UP_MS = 5000;
const BACKLOG = 4096;
/** Systems delete files left untouched in /tmp for days. Without its socket, an owner would get a second beside it. */
const TOUCH_EVERY_MS = 3_600_000;
/** Node silently truncates a longer path, and two candidates would then not find each other's sockets. */
const LONGEST_SOCKET_PATH = process.platform === "linux" ? 107 : 103;

/** The right to own a port. */
export interface PortOwnership {
  /** Starts taking clients. */
  open(onClient: (socket: Socket) => void): void;
  /** Takes no more clients. No other process can become the owner until `release`. */
  stopAccepting(): void;
  release(): void;
}

const remove = (path: string) => unless(["ENOENT", "EPERM", "EACCES"], () => unlinkSync(path));

function removeDeadSocket(port: Port, deadSocket: string): void {
  if (port.kind === "serial") removeLockOf(port.name, pidOf(deadSocket));
  remove(deadSocket);
}

/** The sockets that other processes are listening on. Dead ones are removed, where permissions allow. */
export async function liveSockets(port: Port, role: SocketRole, own?: string): Promise<string[]> {
  const others = socketsFor(port, role).filter((path) => path !== own);
  const answers = await Promise.all(others.map(connectSocket));
  return others.filter((path, index) => {
    const answer = answers[index];
    if (answer === "ECONNREFUSED") removeDeadSocket(port, path);
    if (typeof answer === "object") answer.destroy();
    return typeof answer === "object" || answer === "EAGAIN";
  });
}

async function makeClaim(port: Port, base: string): Promise<PortOwnership> {
  if (Buffer.byteLength(`${base}.claim`) > LONGEST_SOCKET_PATH) throw new Error("the path is too long");
  let onClient: (socket: Socket) => void = (socket) => socket.destroy();
  const server = createServer((socket) => onClient(socket));
  mkdirSync(lockFolder(), { recursive: true });
  // The claim appears only once it is listening and has its permissions, so it is never taken for dead.
  const umask = process.umask(0o077);
  server.listen({ path: `${base}.new`, backlog: BACKLOG, exclusive: true });
  process.umask(umask);
  await once(server, "listening");
  chmodSync(
    `${base}.new`,
    shareWith(port.access, (uid, gid) => chownSync(`${base}.new`, uid, gid)),
  );
  renameSync(`${base}.new`, `${base}.claim`);
  const touch = () => unless(["ENOENT"], () => lutimesSync(`${base}.claim`, new Date(), new Date()));
  const touchTimer = setInterval(touch, TOUCH_EVERY_MS).unref();
  const stopAccepting = () => void remove(`${base}.sock`);
  return {
    open(accept) {
      onClient = accept;
      linkSync(`${base}.claim`, `${base}.sock`);
    },
    stopAccepting,
    release() {
      clearInterval(touchTimer);
      stopAccepting();
      remove(`${base}.claim`);
      server.close();
    },
  };
}

/**
 * Elects the port's owner. Each candidate makes a `.claim` socket, then looks for others, and wins only if it finds
 * none. Of any two candidates at least one finds the other, so both cannot win. The one whose socket name sorts
 * later gives up, so one does win. Gives nothing to a loser.
 */
export async function claimPort(port: Port): Promise<PortOwnership | undefined> {
  const base = join(
    lockFolder(),
    `${socketPrefix(port)}${process.pid}-${Math.random().toString(36).slice(2, 7)}`,
  );
  const claim = `${base}.claim`;
  const ownership = await makeClaim(port, base).catch((error) => {
    throw new Failure(
      "unreachable",
      `Cannot make the owner's socket in ${lockFolder()}: ${messageOf(error)}`,
      {
        hint: "Set DSPI_LOCK_DIR, for every user of the device, to a short path that they can all write to.",
      },
    );
  });
  const result = await poll(
    async () => {
      const [rivals, owners] = await Promise.all([
        liveSockets(port, "claim", claim),
        liveSockets(port, "sock"),
      ]);
      if (rivals.length === 0) return "won";
      return (owners.length > 0 || rivals.some((rival) => rival < claim)) && "lost";
    },
    { everyMs: RECHECK_MS, forMs: GIVE_UP_MS },
  );
  if (result === "won") return ownership;
  ownership.release();
  return undefined;
}
