import { UartLink } from "../../link/uart-link.ts";
import { READS } from "../../protocol/commands/operations.ts";
import { decodeUartConfig } from "../../protocol/settings/uart-config.ts";
import type { Device } from "../device.ts";

/** Whether the device sends notifications on this link, and its chip, by which their channels are named. */
export async function readNotifying(device: Device) {
  const { chip } = await device.platform();
  // Only the UART has a switch for them.
  const isOn =
    !(device.session.link instanceof UartLink) ||
    decodeUartConfig(await device.read(READS.uartConfig)).notify;
  return { isOn, chip: chip.name };
}
