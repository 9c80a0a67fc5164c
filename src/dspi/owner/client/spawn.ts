import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Socket } from "node:net";
import { join } from "node:path";
import { Failure } from "../../../core/failure.ts";
import { brokenSerialModule } from "../../link/serial/serial-module.ts";
import { type OwnerArguments, unpackFailure } from "../messages.ts";
import type { Port } from "../port.ts";
import { claimPort, liveSockets } from "../server/election.ts";
import { connectSocket, socketsFor } from "../socket-path.ts";

/** Runs owner/main.ts. The path is from dist/, where this code lies once it is built. */
const OWNER_ENTRY = join(import.meta.dirname, "../bin/dspi-owner.js");
const STARTER_MS = 10_000;
const CRASH_SIGNALS = ["SIGSEGV", "SIGILL", "SIGBUS", "SIGABRT", "SIGFPE", "SIGTRAP"];
const FOREGROUND_HINT = "'dspi owner run' starts one in the foreground and shows why.";

export interface OwnerSettings {
  baud: number;
  /** In milliseconds. */
  linger: number;
}

function whyEnded(port: Port, code: number | null, signal: string | null): Failure {
  // The serial module is the only native code that an owner loads before it reports.
  if (port.kind === "serial" && CRASH_SIGNALS.includes(signal ?? ""))
    return brokenSerialModule(`crashed the port's owner on loading (${signal})`);
  return new Failure(
    "unreachable",
    `The port's owner ended as it started (${signal ?? `exit status ${code}`}).`,
    {
      hint: FOREGROUND_HINT,
    },
  );
}

/** Resolves when the owner is listening, or has lost the race to another. */
async function spawnOwner(port: Port, { baud, linger }: OwnerSettings, limitMs: number): Promise<void> {
  // Loading extra certificates triples Node's start-up, and an owner speaks no TLS.
  const { NODE_EXTRA_CA_CERTS: _, ...env } = process.env;
  const settings: OwnerArguments = { port: port.name, baud, lingerMs: linger };
  const args = [OWNER_ENTRY, JSON.stringify(settings)];
  const owner = spawn(process.execPath, args, { env, detached: true, stdio: ["ignore", "pipe", "ignore"] });
  const tooSlow = setTimeout(() => owner.kill("SIGKILL"), limitMs);
  const first = await Promise.race([once(owner.stdout, "data"), once(owner, "close")]).finally(() =>
    clearTimeout(tooSlow),
  );
  owner.stdout.destroy();
  owner.unref();
  if (owner.killed)
    throw new Failure("unreachable", `The port's owner had not started after ${limitMs / 1000} s.`, {
      hint: FOREGROUND_HINT,
    });
  if (!Buffer.isBuffer(first[0])) throw whyEnded(port, owner.exitCode, owner.signalCode);
  const report = JSON.parse(first[0].toString().split("\n")[0] as string);
  if (report.stack) throw Object.assign(new Error(report.message), { stack: report.stack });
  if (report.outcome !== "ok" && report.outcome !== "busy") throw unpackFailure(report);
}

/**
 * Starts an owner in the background, unless another client is doing so. Forty clients that each started a Node
 * process would swamp a small machine, so they first elect one starter, in the same way that owners are elected.
 * Gives false if another starter has still not finished.
 */
export async function startOwner(port: Port, settings: OwnerSettings, limitMs: number): Promise<boolean> {
  const role = { ...port, key: `${port.key}+start` };
  for (const path of socketsFor(role, "sock")) {
    const starter = await connectSocket(path);
    if (typeof starter !== "object") continue;
    // The other starter closes this connection when it has finished.
    return new Promise<boolean>((resolve) =>
      starter
        .setTimeout(STARTER_MS, () => resolve(false))
        .once("close", () => resolve(true))
        .resume(),
    ).finally(() => starter.destroy());
  }
  const ownership = await claimPort(role);
  const waiting: Socket[] = [];
  try {
    ownership?.open((socket) => waiting.push(socket.on("error", () => {})));
    if (ownership && (await liveSockets(port, "sock")).length === 0)
      await spawnOwner(port, settings, limitMs);
    return true;
  } finally {
    ownership?.release();
    for (const socket of waiting) socket.destroy();
  }
}
