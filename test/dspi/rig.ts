import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, vi } from "vitest";
import { readProcessStat } from "../../src/core/process-stat.ts";
import { Device } from "../../src/dspi/device/device.ts";
import type { LinkObserver, WireFault } from "../../src/dspi/link/link.ts";
import { Session } from "../../src/dspi/link/session.ts";
import { UartLink } from "../../src/dspi/link/uart-link.ts";
import { RP2040, RP2350 } from "../../src/dspi/protocol/chips.ts";
import { encodeRequest, NO_BYTES } from "../../src/dspi/protocol/frames.ts";
import { streamTo } from "../../src/dspi/sim/built-in.ts";
import { Cable } from "../../src/dspi/sim/cable.ts";
import { runControl } from "../../src/dspi/sim/controls.ts";
import type { SimEvent } from "../../src/dspi/sim/core.ts";
import { Simulator, type SimulatorOptions } from "../../src/dspi/sim/simulator.ts";
import { type RunOptions, Sandbox } from "../support/sandbox.ts";

export const DIALECTS = ["flat", "paged"] as const;
export const MODELS = DIALECTS.flatMap((dialect) => [RP2040, RP2350].map((chip) => ({ dialect, chip })));

/** Simulator options for tests that need neither the timing of the wire nor a fade. */
export const QUICK = { paced: false, audio: false };

const FRAMES = new Map(
  readFileSync(join(import.meta.dirname, "fixtures/frames.txt"), "utf8")
    .split("\n")
    .filter((line) => line && !line.startsWith("#"))
    .map((line) => line.split(" "))
    .map(([name, hex]) => [name, Buffer.from(hex, "hex")]),
);

export const FRAME_NAMES = [...FRAMES.keys()];

/** A literal frame from the protocol reference. */
export const frame = (name: string) => Buffer.from(FRAMES.get(name)!);

/** A GET frame that leaves the length of its reply to the device. */
export const getFrame = (code: number, value = 0) =>
  encodeRequest({ type: "get", code, value, length: 0, payload: NO_BYTES });

/** A simulator, with its own account of what happened to it. */
export function watchedSimulator(options: SimulatorOptions = {}) {
  const simulator = new Simulator(options);
  const record: (SimEvent & { time: number })[] = [];
  simulator.core.on("record", (event) => record.push({ time: Date.now(), ...event }));
  onTestFinished(() => simulator.stop());
  return {
    simulator,
    memory: simulator.core.memory,
    record,
    events: (...kinds: SimEvent["event"][]) => record.filter(({ event }) => kinds.includes(event)),
  };
}

/** The real link and device code on a simulator, all in this process. */
export async function connectSimulator(options: SimulatorOptions = {}) {
  const watched = watchedSimulator(options);
  const faults: WireFault[] = [];
  const notifications: Buffer[] = [];
  const observer: LinkObserver = {
    bytes: () => {},
    trace: () => {},
    lost: () => {},
    fault: (kind) => faults.push(kind),
    notification: (packet) => notifications.push(packet),
  };
  const device = new Device(
    new Session(await UartLink.open(streamTo(watched.simulator), observer), observer),
  );
  await device.begin();
  await device.session.settle();
  return {
    ...watched,
    device,
    faults,
    notifications,
    control: (line: string) => runControl(line, watched.simulator),
  };
}

export function isAlive(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return process.platform !== "linux" || readProcessStat(pid)?.isZombie === false;
  } catch {
    return false;
  }
}

/** A sandbox with a lock folder of its own. The owners that its commands start end with it. */
export function dspiSandbox() {
  const sandbox = new Sandbox();
  const locks = sandbox.path("locks");
  mkdirSync(locks);
  sandbox.env.DSPI_LOCK_DIR = locks;
  const owners = () =>
    readdirSync(locks)
      .filter((name) => !name.includes("+start"))
      .flatMap((name) => /@(\d+)-\w+\.claim$/.exec(name)?.[1] ?? [])
      .map(Number)
      .filter(isAlive);
  const killOwners = () => {
    const pids = owners();
    for (const pid of pids) process.kill(pid, "SIGKILL");
    return pids;
  };
  sandbox.defer(async () => {
    const pids = killOwners();
    await expect.poll(() => pids.filter(isAlive)).toEqual([]);
  });
  const start = (args: string[], options?: RunOptions) => sandbox.start(["dspi", ...args], options);
  /** Starts `dspi serve` on a free port, and waits for its address. */
  const serve = async (...args: string[]) => {
    const server = start(["serve", "--listen=127.0.0.1:0", "--json", ...args]);
    await expect.poll(server.stdout).toContain("url");
    return { server, url: JSON.parse(server.stdout()).url as string };
  };
  return { sandbox, owners, killOwners, start, serve, dspi: (...args: string[]) => start(args).finished };
}

/** Sets an environment variable of this process until the test ends. */
export function setEnvForTest(name: string, value: string): void {
  vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

/** A simulated device on a pseudo-terminal, which is DSPI_PORT for the built commands. */
export async function rig(options: SimulatorOptions & { checksBaud?: boolean } = {}) {
  const watched = watchedSimulator(options);
  const box = dspiSandbox();
  const port = box.sandbox.path("dspi");
  const cable = new Cable(watched.simulator, port, options.checksBaud);
  await cable.plug();
  box.sandbox.env.DSPI_PORT = port;
  box.sandbox.defer(() => cable.unplug());
  return { ...watched, ...box, port, control: (line: string) => runControl(line, watched.simulator, cable) };
}

export type Rig = Awaited<ReturnType<typeof rig>>;
