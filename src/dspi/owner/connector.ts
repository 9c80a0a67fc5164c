import { join } from "node:path";
import { stateFolder } from "../../cli/settings.ts";
import type { Link, LinkObserver } from "../link/link.ts";
import { UartLink } from "../link/uart-link.ts";
import type { Port } from "./port.ts";

export type OpenLink = (observer: LinkObserver, baud: number) => Promise<Link>;

/** The way to open a link to this kind of port. Only that kind's code is loaded. */
export async function connectorFor(port: Port, ownerBaud: number): Promise<OpenLink> {
  switch (port.kind) {
    case "serial": {
      const { openSerialWire } = await import("../link/serial-wire.ts");
      return (observer, baud) =>
        UartLink.open((listener) => openSerialWire(port.name, baud, listener), observer);
    }
    case "tcp": {
      const { openTcpWire } = await import("../link/tcp-wire.ts");
      return (observer, baud) =>
        UartLink.open((listener) => openTcpWire(port.host, port.tcpPort, baud, listener), observer);
    }
    case "sim": {
      const { builtInSimulator, wireTo } = await import("../sim/built-in.ts");
      const stateFile = join(
        stateFolder("dspi"),
        "sim",
        `${encodeURIComponent(port.words.join(" ") || "default")}.json`,
      );
      const openWire = wireTo(builtInSimulator(port.words, ownerBaud, stateFile));
      return (observer) => UartLink.open(openWire, observer);
    }
  }
}
