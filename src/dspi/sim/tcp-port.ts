import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { errorCode } from "../../core/errno.ts";
import { Failure } from "../../core/failure.ts";
import type { ByteStream, StreamListener } from "../link/byte-stream.ts";

/** Beyond this, what a client has not read is dropped, as on a real line. */
const MOST_UNREAD = 1 << 20;

/** A raw TCP port that serves one client at a time, as a serial bridge such as ser2net does. */
export class TcpPort {
  /** A `port` of 0 becomes the one that the system chose, so that it is the same after an unplug. */
  constructor(
    private readonly host: string,
    private port: number,
  ) {}

  get url(): string {
    return `tcp://${this.host.includes(":") ? `[${this.host}]` : this.host}:${this.port}`;
  }

  async offer(listener: StreamListener): Promise<ByteStream> {
    let client: Socket | undefined;
    const server = createServer({ noDelay: true }, (socket) => {
      // A broken connection also closes.
      socket.on("error", () => {});
      if (client?.readable) return void socket.end("Port already in use\r\n", () => socket.destroy());
      client = socket.on("data", listener.data);
    });
    try {
      await once(server.listen(this.port, this.host), "listening");
    } catch (error) {
      const outcome = errorCode(error) === "EADDRINUSE" ? "busy" : "invalid";
      throw new Failure(outcome, `Cannot listen on ${this.url} (${errorCode(error)}).`, {
        hint: "Choose another --listen. Port 0 takes any that is free.",
      });
    }
    this.port = (server.address() as AddressInfo).port;
    return {
      byteMs: 0,
      write(bytes) {
        if (client?.writable && client.writableLength < MOST_UNREAD) client.write(bytes);
      },
      async close() {
        client?.destroy();
        await once(server.close(), "close");
      },
    };
  }
}
