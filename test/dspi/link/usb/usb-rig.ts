import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { runControl } from "../../../../src/dspi/sim/controls.ts";
import type { SimulatorOptions } from "../../../../src/dspi/sim/simulator.ts";
import { SimulatedUsbDevice } from "../../../../src/dspi/sim/usb.ts";
import type { Sandbox } from "../../../support/sandbox.ts";
import { dspiSandbox, watchedSimulator } from "../../rig.ts";

/** Makes `devices` all that the sandbox's commands find on USB. */
export async function usbBus(sandbox: Sandbox, devices: SimulatedUsbDevice[]) {
  const attached = () => devices.filter(({ pluggedInAt }) => pluggedInAt <= performance.now());
  const list = () =>
    attached().map(({ vendorId, productId, serialNumber, bus, address }) => ({
      vendorId,
      productId,
      serialNumber,
      bus,
      address,
    }));
  const server = createServer((socket) => {
    const claimed = new Set<SimulatedUsbDevice>();
    // The kernel releases what a process held when it ends.
    socket.on("close", () => [...claimed].map((device) => device.claimed.clear()));
    createInterface(socket)
      .on("error", () => {})
      .on("line", async (line) => {
        const { n, serial, method, args } = JSON.parse(line);
        const device: any = devices.find(({ serialNumber }) => serialNumber === serial);
        const answer = await (async () => {
          const result = method === "getDevices" ? list() : await device[method](...args);
          if (method === "claimInterface") claimed.add(device);
          if (method === "releaseInterface") claimed.delete(device);
          return result?.data ? { hex: Buffer.from(result.data.buffer).toString("hex") } : { result };
        })().catch((error) => ({ error: error.message }));
        socket.write(`${JSON.stringify({ n, ...answer })}\n`);
      });
    socket.on("error", () => {});
  });
  await once(server.listen(sandbox.path("usb-bus")), "listening");
  sandbox.defer(() => server.close());
  sandbox.env.TEST_USB_BUS = sandbox.path("usb-bus");
  sandbox.env.NODE_OPTIONS = `--require ${JSON.stringify(join(import.meta.dirname, "usb-stand-in.cjs"))}`;
}

/** One simulated device on USB, and no port named. */
export async function usbRig(options: SimulatorOptions = {}) {
  const watched = watchedSimulator({ uartEnabled: false, ...options });
  const box = dspiSandbox();
  const device = new SimulatedUsbDevice(watched.simulator);
  const devices = [device];
  await usbBus(box.sandbox, devices);
  const control = async (line: string) => {
    if (line === "plug" || line === "unplug") device.pluggedInAt = line === "plug" ? 0 : Infinity;
    else await runControl(line, watched.simulator);
  };
  return { ...watched, ...box, device, devices, control };
}
