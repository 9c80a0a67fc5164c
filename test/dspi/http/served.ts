import { expect } from "vitest";
import { rig } from "../rig.ts";

/** `dspi serve` on a simulated device. */
export async function served(options: Parameters<typeof rig>[0] = {}, env: Record<string, string> = {}) {
  const bench = await rig(options);
  Object.assign(bench.sandbox.env, env);
  const { server, url } = await bench.serve("--trace", "--timeout=50s");
  const call = async (path: string, init?: RequestInit) => {
    const response = await fetch(url + path, init);
    return { status: response.status, headers: response.headers, body: (await response.json()) as any };
  };
  const put = (name: string, init: RequestInit = {}) =>
    call(`/api/presets/${name}`, { method: "PUT", ...init });
  const metrics = async () => (await fetch(`${url}/metrics`)).text();
  const queueReaches = (depth: number) =>
    expect.poll(async () => (await bench.dspi("owner", "status", "--json")).json.queue_depth).toBe(depth);
  const patch = (values: unknown, init: RequestInit = {}, query = "") =>
    call(`/api/settings${query}`, { method: "PATCH", body: JSON.stringify(values), ...init });
  const holdLink = async () => {
    await bench.control("fault stall,on=SERIAL,ms=40000");
    const held = call("/api/status");
    await expect.poll(() => bench.events("fault")).toHaveLength(1);
    return () => bench.control("heal").then(() => held);
  };
  const curlStatus = async (...args: string[]) =>
    (await bench.sandbox.run(["curl", "-so/dev/null", "-w%{http_code}", ...args])).stdout;
  return { ...bench, server, url, call, put, patch, metrics, queueReaches, holdLink, curlStatus };
}
