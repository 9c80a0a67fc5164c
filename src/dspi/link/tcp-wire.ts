import { once } from "node:events";
import { connect } from "node:net";
import { errorCode, Failure } from "../../cli/outcome.ts";
import { byteMsAt, type Wire, type WireListener } from "./wire.ts";

const CONNECT_TIMEOUT_MS = 5000;
const KEEPALIVE_MS = 10_000;

/** A serial bridge such as ser2net, in raw mode. `baud` is that of its serial side, and only sets deadlines. */
export async function openTcpWire(
  host: string,
  port: number,
  baud: number,
  listener: WireListener,
): Promise<Wire> {
  const socket = connect({ host, port, noDelay: true, keepAlive: true, keepAliveInitialDelay: KEEPALIVE_MS });
  try {
    await once(socket, "connect", { signal: AbortSignal.timeout(CONNECT_TIMEOUT_MS) });
  } catch (error) {
    socket.destroy();
    const cause = errorCode(error) === "ABORT_ERR" ? "no answer" : errorCode(error);
    throw new Failure("unreachable", `Cannot connect to the serial bridge at ${host}:${port} (${cause}).`, {
      hint: "Check that the bridge is running and offers this port as raw TCP.",
    });
  }
  let reason = "the bridge closed the connection";
  const reportLoss = () => listener.lost(reason);
  socket.on("data", (bytes) => listener.data(bytes));
  socket.on("error", (error) => {
    reason = errorCode(error) ?? reason;
  });
  socket.on("close", reportLoss);
  return {
    byteMs: byteMsAt(baud),
    write: (bytes) => void socket.write(bytes),
    close: async () => void socket.off("close", reportLoss).destroy(),
  };
}
