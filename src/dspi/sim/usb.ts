import { once } from "node:events";
import { setTimeout as delay, setImmediate as nextTurn } from "node:timers/promises";
import type { ControlSetup, UsbDevice } from "../link/usb/devices.ts";
import { NOTIFY_ENDPOINT } from "../link/usb/notifications.ts";
import { CONTROL_INTERFACE } from "../link/usb/usb-link.ts";
import { READS } from "../protocol/commands/operations.ts";
import { Status } from "../protocol/commands/status.ts";
import { type Direction, NO_BYTES, type Request } from "../protocol/frames.ts";
import { respond } from "./firmware/firmware.ts";
import { SIM_SERIAL } from "./firmware/read-commands.ts";
import type { Simulator } from "./simulator.ts";
import { QUEUED_NOTIFICATIONS } from "./uart.ts";

const IDLE_PACKET = Buffer.of(0);
/** Later firmware sends an idle packet only after this long without an event. */
const QUIET_MS = 100;

// The library makes a fresh ArrayBuffer for each transfer.
const viewOf = (bytes: Buffer) => ({ data: new DataView(Uint8Array.from(bytes).buffer) });

/** The simulator behind the `usb` package's device interface, with that package's error messages. */
export class SimulatedUsbDevice implements UsbDevice {
  readonly vendorId = 0x2e8b;
  readonly productId = 0xfeaa;
  readonly bus = "000";
  readonly address = 0;
  readonly claimed = new Set<number>();
  /** The device is off the bus until then. */
  pluggedInAt = 0;
  private readonly notifications: Buffer[] = [];
  private armedPacket: Buffer = IDLE_PACKET;
  private readonly lastResult = Buffer.alloc(8);

  constructor(
    private readonly simulator: Simulator,
    readonly serialNumber = SIM_SERIAL,
  ) {
    simulator.core.on("notification", (packet) => {
      if (this.notifications.push(packet) > QUEUED_NOTIFICATIONS) this.notifications.shift();
    });
    simulator.core.on("restarted", (offMs) => {
      this.notifications.length = 0;
      this.armedPacket = IDLE_PACKET;
      if (offMs > 0) this.pluggedInAt = performance.now() + offMs;
    });
  }

  async open(): Promise<void> {
    if (performance.now() < this.pluggedInAt) throw new Error("open error: device not found (errno 19)");
  }

  async close(): Promise<void> {
    this.simulator.saveNow();
  }

  async claimInterface(interfaceNumber: number): Promise<void> {
    if (this.claimed.has(interfaceNumber) || interfaceNumber !== CONTROL_INTERFACE) {
      throw new Error("claimInterface error: interface is busy (errno 16)");
    }
    this.claimed.add(interfaceNumber);
  }

  async releaseInterface(interfaceNumber: number): Promise<void> {
    if (!this.claimed.delete(interfaceNumber)) throw new Error("releaseInterface error: not claimed");
  }

  async controlTransferIn(setup: ControlSetup, length: number, timeoutMs: number) {
    const payload = await this.control("get", setup, length, NO_BYTES, timeoutMs);
    return viewOf(payload.subarray(0, length));
  }

  async controlTransferOut(setup: ControlSetup, data: Uint8Array, timeoutMs: number) {
    await this.control("set", setup, data.length, Buffer.from(data), timeoutMs);
    return { bytesWritten: data.length };
  }

  async transferIn(endpointNumber: number) {
    await nextTurn();
    if (performance.now() < this.pluggedInAt) throw new Error("transferIn error: Disconnected");
    if (endpointNumber !== NOTIFY_ENDPOINT || this.claimed.size === 0)
      throw new Error("transferIn error: endpoint not found");
    const { core } = this.simulator;
    if (core.model.dialect === "paged") {
      if (this.notifications.length === 0)
        await once(core, "notification", { signal: AbortSignal.timeout(QUIET_MS) }).catch(() => {});
      return viewOf(this.notifications.shift() ?? IDLE_PACKET);
    }
    const packet = this.armedPacket;
    this.armedPacket = this.notifications.shift() ?? IDLE_PACKET;
    return viewOf(packet);
  }

  private async control(
    type: Direction,
    setup: ControlSetup,
    length: number,
    payload: Buffer,
    timeoutMs: number,
  ): Promise<Buffer> {
    const { core, faults } = this.simulator;
    const failure = (why: string) =>
      new Error(`controlTransfer${type === "get" ? "In" : "Out"} error: ${why}`);
    const deadline = performance.now() + timeoutMs;
    const waitUntil = async (time: number) => {
      const remainingMs = Math.min(time, deadline) - performance.now();
      await (remainingMs > 0 ? delay(remainingMs + 1) : nextTurn());
      if (performance.now() < this.pluggedInAt) throw failure("device disconnected");
      if (time > deadline) throw failure("transfer was cancelled");
    };
    if (!this.claimed.has(setup.index & 0xff)) throw failure("invalid state");
    const request: Request = {
      type,
      code: (setup.index & 0xff00) | setup.request,
      value: setup.value,
      length,
      payload,
    };
    const isFlat = core.model.dialect === "flat";
    if (!isFlat && request.code === READS.lastResult.paged) return this.lastResult;
    const triggered = faults.trigger(request);
    if (triggered.restart !== undefined) core.powerCycle(triggered.restart);
    if (triggered.restart) throw failure("device disconnected");
    if (triggered.locked) core.bulkLockedUntil = performance.now() + triggered.locked;
    if (triggered.dropout !== undefined) core.dropOut(triggered.dropout);
    core.catchUp(performance.now());
    await waitUntil(
      "dropped" in triggered || faults.silentUntil > deadline
        ? Infinity
        : Math.max(core.busyUntil, performance.now() + (triggered.stall ?? 0)),
    );
    // Flat firmware acknowledges a SET with no data and does not run it.
    const isSkipped = "ignored" in triggered || (isFlat && type === "set" && length === 0);
    const isBusy = "busy" in triggered && !isFlat;
    const reply = isSkipped || isBusy ? undefined : respond(core, request, "usb", performance.now());
    const status = isBusy ? Status.COMMAND_BUSY : (reply?.status ?? Status.OK);
    this.lastResult.set([request.code & 0xff, request.code >> 8, Number(type === "get"), status]);
    this.lastResult.writeUInt16LE(request.value, 4);
    if (triggered.silent) faults.silentUntil = performance.now() + triggered.silent;
    if (triggered.unplug !== undefined) this.pluggedInAt = performance.now() + triggered.unplug;
    await waitUntil(
      "lost" in triggered || triggered.silent ? Infinity : performance.now() + (triggered.late ?? 0),
    );
    const isAcknowledgedAnyway = isFlat && type === "set" && status !== Status.OVERSIZE;
    if (status !== Status.OK && !isAcknowledgedAnyway) throw failure("endpoint stalled");
    return reply?.payload ?? Buffer.alloc(length);
  }
}
