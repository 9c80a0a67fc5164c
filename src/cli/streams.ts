import { fstatSync, statSync, writeSync } from "node:fs";
import { errorCode } from "../core/errno.ts";

const USUAL_COLUMNS = 80;

/**
 * stdout or stderr. Node's own stream objects cost a short command several milliseconds to load,
 * so text goes straight to the descriptor for as long as the descriptor takes it.
 */
export class StandardStream {
  private stream: NodeJS.WriteStream | undefined;

  constructor(private readonly fd: 1 | 2) {}

  get isTerminal(): boolean {
    // The cheap tests come first: asking properly loads Node's whole networking layer.
    const stats = fstatSync(this.fd);
    if (!stats.isCharacterDevice() || stats.rdev === statSync("/dev/null").rdev) return false;
    return process.getBuiltinModule("node:tty").isatty(this.fd);
  }

  get columns(): number | undefined {
    return this.isTerminal ? this.node().columns : undefined;
  }

  /** Node's stream for this descriptor. Once it is in use, everything goes through it, to keep the order. */
  node(): NodeJS.WriteStream {
    if (this.stream) return this.stream;
    const stream = this.fd === 1 ? process.stdout : process.stderr;
    // A serial console is 0 columns wide, and ora would count its line as endlessly many rows to clear.
    const assumeWidth = () => {
      if (stream.isTTY) stream.columns ||= USUAL_COLUMNS;
    };
    assumeWidth();
    this.stream = stream.on("resize", assumeWidth).on("error", (error) => this.broke(error));
    return stream;
  }

  write(data: string | Uint8Array): void {
    let rest = typeof data === "string" ? Buffer.from(data) : data;
    try {
      while (!this.stream && rest.length > 0) rest = rest.subarray(writeSync(this.fd, rest));
    } catch (error) {
      if (errorCode(error) !== "EAGAIN") {
        this.broke(error);
        return;
      }
    }
    if (rest.length > 0) this.node().write(rest);
  }

  /** Resolves when a slow reader has caught up. Await it in loops that print without bound. */
  async drained(): Promise<void> {
    if (this.stream?.writableNeedDrain) await new Promise((resolve) => this.stream?.once("drain", resolve));
  }

  /** Resolves when everything written so far has left the process. */
  async flushed(): Promise<void> {
    if (this.stream?.writableLength) await new Promise((resolve) => this.stream?.write("", resolve));
  }

  private broke(error: unknown): void {
    // Work goes on without its log, but results with nowhere to go end the command.
    if (this.fd === 2) return;
    if (errorCode(error) === "EPIPE") process.exit();
    new StandardStream(2).write(`Cannot write the output: ${errorCode(error)}\n`);
    process.exit(3);
  }
}
