// Where a device's owner listens, and which sockets can be trusted.
// The folder is sticky and shared, so nobody can remove another user's leftovers. Each owner therefore has
// socket names of its own, and a dead socket simply refuses connections.
import { lstatSync, readdirSync, type Stats } from "node:fs";
import { connect, type Socket } from "node:net";
import { join } from "node:path";
import { errorCode, unless } from "../../core/errno.ts";
import { type Access, isOpenToAll, isOpenToGroup, lockFolder } from "../link/serial/lock-file.ts";
import type { Port } from "./port.ts";

/** Every candidate for owner has a `claim`. The one that wins adds a `sock` for clients. */
export type SocketRole = "claim" | "sock";

export const socketPrefix = ({ key }: Port) => `dspi-${key}@`;

export const pidOf = (socketPath: string) => Number(/@(\d+)-\w+\.\w+$/.exec(socketPath)?.[1]);

/** Whether the file's creator may open the port. Only a member can give a file to a group, so its group is proof. */
export function mayOpen(socket: Stats, port: Access): boolean {
  const isTrustedUser = [0, port.uid, process.geteuid?.()].includes(socket.uid);
  return isTrustedUser || isOpenToAll(port) || (isOpenToGroup(port) && socket.gid === port.gid);
}

/** The sockets of this port whose makers may open it. */
export function socketsFor(port: Port, role: SocketRole): string[] {
  const folder = lockFolder();
  return (unless(["ENOENT"], () => readdirSync(folder)) ?? [])
    .filter((name) => name.startsWith(socketPrefix(port)) && name.endsWith(`.${role}`))
    .map((name) => join(folder, name))
    .filter((path) => {
      const stats = lstatSync(path, { throwIfNoEntry: false });
      return stats?.isSocket() && mayOpen(stats, port.access);
    });
}

/** Gives the connection, or the code of the error. */
export const connectSocket = (path: string) =>
  new Promise<Socket | string | undefined>((resolve) => {
    const socket = connect(path, () => resolve(socket)).on("error", (error) => resolve(errorCode(error)));
  });
