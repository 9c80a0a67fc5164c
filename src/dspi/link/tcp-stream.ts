import { once } from "node:events";
import { connect } from "node:net";
import { errorCode } from "../../core/errno.ts";
import { Failure } from "../../core/failure.ts";
import { type ByteStream, byteMsAt, type StreamListener } from "./byte-stream.ts";

const CONNECT_TIMEOUT_MS = 5000;
const KEEPALIVE_MS = 10_000;

const LONGEST_REFUSAL = 200;

/** ser2net accepts a connection that it cannot serve, says why in a line of text, and hangs up. */
function refusalIn(greeting: string, bridge: string): Failure | undefined {
  const words = /^(Port('s device)? already in use|Port's device failed open|Device open failure)[ -~]*/.exec(
    greeting.trim(),
  )?.[0];
  if (!words) return undefined;
  return /in use|busy/i.test(words)
    ? new Failure("busy", `Another program is using the serial bridge at ${bridge} ("${words}").`, {
        hint: "Close that program. If it is dspi on another machine, run 'dspi owner stop' there.",
      })
    : new Failure("unreachable", `The serial bridge at ${bridge} cannot open its port ("${words}").`, {
        hint: "Check the adapter and the port's path on the bridge's machine.",
      });
}

/** A serial bridge such as ser2net, in raw mode. `baud` is that of its serial side, and only sets deadlines. */
export async function openTcpStream(
  host: string,
  port: number,
  baud: number,
  listener: StreamListener,
): Promise<ByteStream> {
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
  let greeting = "";
  const reportLoss = () => listener.lost(reason, refusalIn(greeting, `${host}:${port}`));
  socket.on("data", (bytes) => {
    if (greeting.length < LONGEST_REFUSAL) greeting += bytes.toString("latin1", 0, LONGEST_REFUSAL);
    listener.data(bytes);
  });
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
