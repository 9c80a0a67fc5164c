import { readSync, writeSync } from "node:fs";
import { autoDetect, type DarwinPortBinding, type LinuxPortBinding } from "@serialport/bindings-cpp";
import { errorCode } from "../../../core/errno.ts";
import { Failure, messageOf } from "../../../core/failure.ts";
import { type ByteStream, byteMsAt, type StreamListener } from "../byte-stream.ts";
import { writeLockFile } from "./lock-file.ts";
import { busyPort, findPortUser } from "./port-users.ts";

type Port = LinuxPortBinding | DarwinPortBinding;

const isMomentary = (error: unknown) => errorCode(error) === "EAGAIN" || errorCode(error) === "EINTR";

/**
 * serialport opens, sets up, locks and polls the port. The reads and writes are our own: its versions go
 * through the thread pool, which triples the cost of an exchange, and its read spins on a hung-up port.
 */
class SerialStream implements ByteStream {
  private readonly scratch = Buffer.allocUnsafe(16_384);
  private isLive = true;

  constructor(
    private readonly port: Port,
    private readonly fd: number,
    readonly byteMs: number,
    private readonly listener: StreamListener,
    private readonly unlock: () => void,
  ) {
    port.poller.once("readable", this.read);
  }

  private unsent: Buffer[] = [];

  write(bytes: Buffer): void {
    if (this.unsent.push(bytes) === 1) this.sendUnsent();
  }

  async close(): Promise<void> {
    this.isLive = false;
    // Closing an unplugged port fails, and frees it all the same.
    await this.port.close().catch(() => {});
    this.unlock();
  }

  private readonly sendUnsent = (): void => {
    try {
      for (let next = this.unsent[0]; next && this.isLive; next = this.unsent[0]) {
        const written = writeSync(this.fd, next);
        if (written === next.length) this.unsent.shift();
        else this.unsent[0] = next.subarray(written);
      }
    } catch (error) {
      // The poller watches for one thing at a time, and reading must go on, so a full buffer is retried by timer.
      if (isMomentary(error)) setTimeout(this.sendUnsent, 2);
      else this.lose(errorCode(error) ?? messageOf(error));
    }
  };

  private readonly read = (pollError: Error | null): void => {
    if (!this.isLive) return;
    let count: number | undefined;
    try {
      if (!pollError) count = readSync(this.fd, this.scratch, 0, this.scratch.length, null);
    } catch (error) {
      if (!isMomentary(error)) count = 0;
    }
    if (pollError || count === 0) {
      this.lose("the port hung up");
      return;
    }
    this.port.poller.once("readable", this.read);
    if (count) this.listener.data(Buffer.from(this.scratch.subarray(0, count)));
  };

  private lose(reason: string): void {
    if (!this.isLive) return;
    this.isLive = false;
    this.listener.lost(reason);
  }
}

/** Locks and opens a serial port by its real path, unless another program has it. */
export async function openSerialStream(
  device: string,
  baud: number,
  listener: StreamListener,
): Promise<ByteStream> {
  let unlock = () => {};
  try {
    const holder = await findPortUser(device);
    if (holder) throw busyPort(device, holder);
    unlock = writeLockFile(device);
    const port = (await autoDetect().open({ path: device, baudRate: baud })) as Port;
    return new SerialStream(port, port.fd as number, byteMsAt(baud), listener, unlock);
  } catch (error) {
    unlock();
    if (error instanceof Failure) throw error;
    // serialport's native errors carry no code.
    if (/Cannot lock port|resource busy/i.test(messageOf(error))) throw busyPort(device);
    throw new Failure(
      "unreachable",
      `Cannot open ${device} at ${baud} baud: ${messageOf(error).replace(/^Error:? /, "")}`,
      {
        hint: "'dspi ports' lists the serial ports.",
      },
    );
  }
}
