import { join } from "node:path";
import { stateFolder } from "../../../core/settings.ts";
import type { Link, LinkObserver } from "../../link/link.ts";
import { loadSerialStream } from "../../link/serial/serial-module.ts";
import { UartLink } from "../../link/uart-link.ts";
import type { Port } from "../port.ts";

export type OpenLink = (observer: LinkObserver, baud: number) => Promise<Link>;

/** The way to open a link to this kind of port. Only that kind's code is loaded. */
export async function connectorFor(port: Port, ownerBaud: number): Promise<OpenLink> {
  switch (port.kind) {
    case "serial": {
      const { openSerialStream } = await loadSerialStream();
      return (observer, baud) =>
        UartLink.open((listener) => openSerialStream(port.name, baud, listener), observer);
    }
    case "tcp": {
      const { openTcpStream } = await import("../../link/tcp-stream.ts");
      return (observer, baud) =>
        UartLink.open((listener) => openTcpStream(port.host, port.tcpPort, baud, listener), observer);
    }
    case "usb": {
      const [{ openUsbLink }, { findUsbDevice }] = await Promise.all([
        import("../../link/usb/usb-link.ts"),
        import("../../link/usb/devices.ts"),
      ]);
      return async (observer) => openUsbLink(await findUsbDevice(port.serial), observer);
    }
    case "sim": {
      const { builtInSimulator, streamTo } = await import("../../sim/built-in.ts");
      const stateFile = join(
        stateFolder("dspi"),
        "sim",
        `${encodeURIComponent(port.words.join(" ") || "default")}.json`,
      );
      const simulator = builtInSimulator(port.words, ownerBaud, stateFile);
      if (port.words.includes("usb")) {
        const [{ openUsbLink }, { SimulatedUsbDevice }] = await Promise.all([
          import("../../link/usb/usb-link.ts"),
          import("../../sim/usb.ts"),
        ]);
        const device = new SimulatedUsbDevice(simulator);
        return (observer) => openUsbLink({ device }, observer);
      }
      const openStream = streamTo(simulator);
      return (observer) => UartLink.open(openStream, observer);
    }
  }
}
