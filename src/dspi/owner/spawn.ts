import { spawn } from "node:child_process";
import type { Socket } from "node:net";
import { living, runForOwner } from "./election.ts";
import { unpackFailure } from "./messages.ts";
import type { Port } from "./port.ts";
import { dial, socketsFor } from "./rendezvous.ts";

const STARTER_MS = 10_000;

export interface OwnerSettings {
  baud: number;
  /** In milliseconds. */
  linger: number;
}

/** Resolves when the owner is listening, or has lost the race to another. */
async function spawnOwner(port: Port, { baud, linger }: OwnerSettings): Promise<void> {
  // Loading extra certificates triples Node's start-up, and an owner speaks no TLS.
  const { NODE_EXTRA_CA_CERTS: _, ...env } = process.env;
  const settings = [`--port=${port.name}`, `--baud=${baud}`, `--linger=${linger}ms`];
  const args = [process.argv[1] as string, "owner", "run", "--on-demand", "--json", ...settings];
  const owner = spawn(process.execPath, args, { env, detached: true, stdio: ["ignore", "pipe", "ignore"] });
  const firstLine = await new Promise<Buffer | undefined>((resolve, reject) => {
    owner.once("error", reject);
    owner.stdout.once("data", resolve).once("close", () => resolve(undefined));
  });
  owner.stdout.destroy();
  owner.unref();
  const report = firstLine && JSON.parse(firstLine.toString().split("\n")[0] as string);
  if (report && report.outcome !== "ok" && report.outcome !== "busy") throw unpackFailure(report);
}

/**
 * Starts an owner in the background, unless another client is doing so. Clients elect the one that does, since
 * forty of them each starting a Node process would swamp a small machine.
 */
export async function startOwner(port: Port, settings: OwnerSettings): Promise<void> {
  const role = { ...port, key: `${port.key}+start` };
  for (const path of socketsFor(role, "sock")) {
    const starter = await dial(path);
    if (typeof starter !== "object") continue;
    // It hangs up when it is done.
    starter.setTimeout(STARTER_MS, () => starter.destroy()).resume();
    return new Promise((resolve) => starter.once("close", () => resolve()));
  }
  const office = await runForOwner(role);
  const waiting: Socket[] = [];
  try {
    office?.open((socket) => waiting.push(socket.on("error", () => {})));
    if (office && (await living(port, "sock")).length === 0) await spawnOwner(port, settings);
  } finally {
    office?.resign();
    for (const socket of waiting) socket.destroy();
  }
}
