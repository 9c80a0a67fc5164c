import { spawn } from "node:child_process";
import { unpackFailure } from "./messages.ts";
import type { Port } from "./port.ts";

export interface OwnerSettings {
  baud: number;
  /** In milliseconds. */
  linger: number;
}

/** Starts an owner in the background. Resolves when it is listening, or has lost the race to another. */
export async function spawnOwner(port: Port, { baud, linger }: OwnerSettings): Promise<void> {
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
