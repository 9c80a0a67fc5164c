// `--port sim`: a simulated device inside the owner.
import { Failure } from "../../core/failure.ts";
import type { OpenStream } from "../link/byte-stream.ts";
import { RP2040, RP2350 } from "../protocol/chips.ts";
import { parseFault } from "./faults.ts";
import { Simulator, type SimulatorOptions } from "./simulator.ts";

const WORDS = new Map<string, SimulatorOptions>([
  ["flat", { dialect: "flat" }],
  ["paged", { dialect: "paged" }],
  ["rp2040", { chip: RP2040 }],
  ["rp2350", { chip: RP2350 }],
  ["usb", { uartEnabled: false }],
  ["new", { isNew: true }],
  ["usb-resets-volume", { usbResetsVolume: true }],
  ["notify", { notify: true }],
  ["no-audio", { audio: false }],
  ["unpaced", { paced: false }],
]);

/** `words` are what follows `sim` in the port's name: models, and faults as `dspi sim --fault` takes them. */
export function builtInSimulator(words: string[], baud: number, stateFile: string): Simulator {
  const faults = words.filter((word) => !WORDS.has(word)).map(parseFault);
  return new Simulator(Object.assign({ baud, faults, stateFile }, ...words.map((word) => WORDS.get(word))));
}

export function streamTo(simulator: Simulator): OpenStream {
  const { uart } = simulator;
  let pluggedInAt = 0;
  return async (listener) => {
    if (performance.now() < pluggedInAt)
      throw new Failure("unreachable", "The simulated device is unplugged.");
    // The owner must never hear a reply while it is still writing the request.
    const onSent = (bytes: Buffer) => queueMicrotask(() => listener.data(bytes));
    const onUnplug = (ms: number) => {
      pluggedInAt = performance.now() + ms;
      queueMicrotask(() => listener.lost("simulated unplug"));
    };
    uart.on("sent", onSent).on("unplug", onUnplug);
    return {
      byteMs: uart.byteMs,
      write: (bytes) => uart.receive(bytes),
      close: async () => {
        uart.off("sent", onSent).off("unplug", onUnplug);
        simulator.stop();
      },
    };
  };
}
