import { isDeepStrictEqual } from "node:util";
import { Failure } from "../../core/failure.ts";
import { poll } from "../../core/wait.ts";
import { isLostReply } from "../link/session.ts";
import { READS, WRITES, writeCall } from "../protocol/commands/operations.ts";
import {
  decodeUartConfig,
  encodeUartConfig,
  freePinsHint,
  pinProblem,
  type UartConfig,
  UartResult,
} from "../protocol/settings/uart-config.ts";
import type { Device } from "./device.ts";

const APPLY_MS = 1000;
const POLL_MS = 20;

const PROBLEMS: Record<number, string> = {
  [UartResult.BAD_PIN]: "a pin cannot be used for the UART",
  [UartResult.PIN_TAKEN]: "a pin is already in use, perhaps for audio",
  [UartResult.BAD_FIELD]: "a value is out of range",
};

export interface UartState extends UartConfig {
  running: boolean;
  /** Why the device refused the last set-up. */
  problem?: string | undefined;
}

async function readBoth(device: Device) {
  const config = decodeUartConfig(await device.read(READS.uartConfig));
  const [result = 0, running] = await device.read(READS.portStatus);
  const problem = result === UartResult.GOOD ? undefined : (PROBLEMS[result] ?? `result ${result}`);
  return { config, state: { ...config, running: running === 1, problem } };
}

export const readUart = async (device: Device): Promise<UartState> => (await readBoth(device)).state;

/** Changes the given parts of the UART's set-up, which the device stores in flash, and reads it back. */
export async function setUpUart(
  device: Device,
  changes: Partial<UartConfig>,
): Promise<UartState & { changed: boolean }> {
  if (device.session.link.kind !== "usb") {
    throw new Failure("invalid", "The firmware lets only USB change the UART's set-up.", {
      hint: "Connect the USB cable, and add --port usb.",
    });
  }
  let now = await readBoth(device);
  const before = now.config;
  const wanted = { ...before, ...changes };
  const { chip } = await device.platform();
  const problem = wanted.enabled && pinProblem(wanted, chip);
  if (problem) throw new Failure("invalid", problem, { hint: freePinsHint(chip) });
  const isDone = () => isDeepStrictEqual(now.config, wanted) && now.state.running === wanted.enabled;
  if (isDone()) return { ...now.state, changed: false };

  const call = writeCall(device.dialect, WRITES.uartConfig, 0, encodeUartConfig(wanted));
  await device.session.send(call).catch((error) => isLostReply(error) || Promise.reject(error));
  // The result of an earlier attempt stands until the device gets to this one, so only success ends the wait.
  const isApplied = async () => {
    now = await readBoth(device);
    return isDone();
  };
  if (await poll(isApplied, { everyMs: POLL_MS, forMs: APPLY_MS })) return { ...now.state, changed: true };
  const kept = isDeepStrictEqual(now.config, before) ? " Its earlier set-up stands." : "";
  throw new Failure(
    "failed",
    `The device did not take the set-up: ${now.state.problem ?? "it gave no reason"}.${kept}`,
    { hint: freePinsHint(chip) },
  );
}
