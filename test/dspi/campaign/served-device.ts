// What the campaigns of steps, restarts and backups share: a device, `dspi serve`, and a way to fail them.
import { expect } from "vitest";
import type { Dialect } from "../../../src/dspi/protocol/frames.ts";
import { cutFromBuild } from "../../support/campaign.ts";
import { rig } from "../rig.ts";

export interface Plan {
  dialect: Dialect;
  seed: number;
  /** Safeguards to cut out of the build. */
  without?: [string, string][];
}

/** These outcomes promise that the device is as it was. */
export const UNCHANGED = ["timeout", "disconnected", "unreachable", "busy", "cancelled"];

export async function servedDevice({ dialect, seed, without }: Plan) {
  const bench = await rig({ dialect, seed, paced: false, audio: false });
  if (without) cutFromBuild(bench.sandbox, without);
  bench.sandbox.env.DSPI_TIMEOUT = "200ms";
  const { url } = await bench.serve();
  const http = async (method: string, path: string, body?: object): Promise<any> => {
    const content = body && { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
    return (await fetch(`${url}/api/${path}`, { method, ...content })).json();
  };
  /** Repeats a request until it succeeds, as it must once the faults have ended. */
  const retryUntilOk = (...request: Parameters<typeof http>) =>
    expect.poll(() => http(...request)).toMatchObject({ outcome: "ok" });
  return {
    ...bench,
    http,
    retryUntilOk,
    /** Ends the faults, and waits for the jobs that are still under way. */
    async recover() {
      await bench.control("heal");
      await bench.control("plug");
      await retryUntilOk("GET", "status");
    },
  };
}

export type ServedDevice = Awaited<ReturnType<typeof servedDevice>>;
