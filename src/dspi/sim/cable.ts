import { spawnSync } from "node:child_process";
import type { ByteStream } from "../link/byte-stream.ts";
import { offerPseudoTerminal } from "../link/serial/pseudo-terminal.ts";
import { decodeUartConfig } from "../protocol/settings/uart-config.ts";
import type { Simulator } from "./simulator.ts";
import type { TcpPort } from "./tcp-port.ts";

/** Puts a simulator's UART on a pseudo-terminal or a TCP port. Unplugging removes it, as a USB adapter would go. */
export class Cable {
  private stream: ByteStream | undefined;
  private lastChange: Promise<void> = Promise.resolve();
  private replug: NodeJS.Timeout | undefined;

  constructor(
    private readonly simulator: Simulator,
    private readonly link: string | TcpPort,
    /** A pseudo-terminal carries bytes at any speed. With this, the device hears only its own. */
    private readonly checksBaud = false,
  ) {
    simulator.uart.on("sent", (bytes) => this.stream?.write(bytes));
    simulator.uart.on("unplug", (ms) => {
      void this.unplug();
      if (ms < Infinity) this.replug = setTimeout(() => void this.plug(), ms);
    });
  }

  plug(): Promise<void> {
    return this.inTurn(async () => {
      const data = (bytes: Buffer) =>
        this.simulator.uart.receive(this.isAtOurSpeed() ? bytes : Buffer.alloc(bytes.length));
      const { link } = this;
      const listener = { data, lost: () => void this.unplug() };
      this.stream ??= await (typeof link === "string"
        ? offerPseudoTerminal(link, listener)
        : link.offer(listener));
    });
  }

  unplug(): Promise<void> {
    clearTimeout(this.replug);
    return this.inTurn(async () => {
      const { stream } = this;
      this.stream = undefined;
      await stream?.close();
    });
  }

  private inTurn(change: () => Promise<void>): Promise<void> {
    this.lastChange = this.lastChange.then(change, change);
    return this.lastChange;
  }

  private isAtOurSpeed(): boolean {
    if (!this.checksBaud || typeof this.link !== "string") return true;
    const { stdout } = spawnSync("stty", [process.platform === "linux" ? "-F" : "-f", this.link, "speed"]);
    return Number(stdout) === decodeUartConfig(this.simulator.core.memory.uartConfig).baud;
  }
}
