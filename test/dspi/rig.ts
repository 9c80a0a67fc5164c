import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { Device } from "../../src/dspi/device/device.ts";
import type { LinkObserver, WireFault } from "../../src/dspi/link/link.ts";
import { Session } from "../../src/dspi/link/session.ts";
import { UartLink } from "../../src/dspi/link/uart-link.ts";
import { RP2040, RP2350 } from "../../src/dspi/protocol/chips.ts";
import { streamTo } from "../../src/dspi/sim/built-in.ts";
import { Cable } from "../../src/dspi/sim/cable.ts";
import { runControl } from "../../src/dspi/sim/controls.ts";
import type { SimEvent } from "../../src/dspi/sim/core.ts";
import { Simulator, type SimulatorOptions } from "../../src/dspi/sim/simulator.ts";
import { type RunOptions, Sandbox } from "../support/sandbox.ts";

export const DIALECTS = ["flat", "paged"] as const;
export const MODELS = DIALECTS.flatMap((dialect) => [RP2040, RP2350].map((chip) => ({ dialect, chip })));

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
    return process.platform !== "linux" || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

/** A sandbox with a lock folder of its own. The owners that its commands start end with it. */
export function dspiSandbox(whenDone?: ConstructorParameters<typeof Sandbox>[0]) {
  const sandbox = new Sandbox(whenDone);
  const locks = sandbox.path("locks");
  mkdirSync(locks);
  sandbox.env.DSPI_LOCK_DIR = locks;
  const owners = () =>
    readdirSync(locks)
      .filter((name) => !name.includes("+start"))
      .flatMap((name) => /@(\d+)-\w+\.claim$/.exec(name)?.[1] ?? [])
      .map(Number)
      .filter(isAlive);
  sandbox.defer(async () => {
    const pids = owners();
    for (const pid of pids) process.kill(pid, "SIGKILL");
    await expect.poll(() => pids.filter(isAlive)).toEqual([]);
  });
  return {
    sandbox,
    owners,
    dspi: (...args: string[]) => sandbox.run(["dspi", ...args]),
    start: (args: string[], options?: RunOptions) => sandbox.start(["dspi", ...args], options),
  };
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
