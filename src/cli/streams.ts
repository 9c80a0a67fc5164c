import { fstatSync, writeSync } from "node:fs";
import { isatty } from "node:tty";
import { errorCode } from "../core/errno.ts";

const USUAL_COLUMNS = 80;

/**
 * stdout or stderr. Text is written straight to the file descriptor, so it has left the process before any
 * exit. Node's own stream takes over if the descriptor would block, or a spinner needs it.
 */
export class StandardStream {
  private stream: NodeJS.WriteStream | undefined;

  constructor(private readonly fd: 1 | 2) {}

  get isTerminal(): boolean {
    return isatty(this.fd);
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
    this.stream = stream.on("resize", assumeWidth).on("error", (error) => this.onWriteError(error));
    return stream;
  }

  write(data: string | Uint8Array): void {
    let rest = typeof data === "string" ? Buffer.from(data) : data;
    try {
      while (!this.stream && rest.length > 0) rest = rest.subarray(writeSync(this.fd, rest));
    } catch (error) {
      if (errorCode(error) !== "EAGAIN") {
        this.onWriteError(error);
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

  private onWriteError(error: unknown): void {
    // A command can carry on without stderr. Without stdout its results are lost, so it ends.
    if (this.fd === 2) return;
    const code = errorCode(error);
    if (code === "EPIPE") process.exit();
    // A closed terminal refuses writes before its hang-up signal arrives. Stop as for that signal, so that work can finish.
    if (code === "EIO" && fstatSync(this.fd).isCharacterDevice()) {
      process.kill(process.pid, "SIGHUP");
      return;
    }
    new StandardStream(2).write(`Cannot write the output: ${code}\n`);
    process.exit(3);
  }
}
