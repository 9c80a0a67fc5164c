import { preciseNow, type TrafficSink } from "../../capture/traffic.ts";
import type { SimulatedUart } from "../../sim/uart.ts";

/** Long enough for the simulator to reach a request, which is when a fault may strike it. */
const HOLD_MS = 100;

/** Records what the simulated device hears, faults included, and what it says. Gives the way to end that. */
export function captureUart(uart: SimulatedUart, sink: TrafficSink): () => void {
  const held: { time: number; bytes: Buffer }[] = [];
  const release = () => {
    for (const { time, bytes } of held.splice(0)) if (bytes.length > 0) sink.bytes("tx", bytes, time);
  };
  const timer = setTimeout(release, HOLD_MS);
  uart.on("received", (bytes) => {
    if (held.push({ time: preciseNow(), bytes }) === 1) timer.refresh();
  });
  uart.on("altered", (frame, heard) => {
    const chunk = held.find(({ bytes }) => bytes.includes(frame));
    if (!chunk) return;
    const at = chunk.bytes.indexOf(frame);
    chunk.bytes = Buffer.concat([
      chunk.bytes.subarray(0, at),
      heard,
      chunk.bytes.subarray(at + frame.length),
    ]);
  });
  uart.on("sent", (bytes) => {
    release();
    sink.bytes("rx", bytes);
  });
  return () => {
    release();
    sink.end();
  };
}
