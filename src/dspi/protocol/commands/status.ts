/** Codes below 0x10 come from the framing and from flat firmware; the rest from paged firmware. */
export const Status = {
  OK: 0x00,
  BUSY: 0x01,
  ERROR: 0x02,
  BLOCKED: 0x03,
  BULK_LOCKED: 0x04,
  CRC_ERROR: 0x05,
  OVERSIZE: 0x06,
  FRAME_ERROR: 0x07,
  UNKNOWN: 0x10,
  DIRECTION: 0x11,
  LENGTH: 0x12,
  ADDRESS: 0x13,
  VALUE: 0x14,
  UNSUPPORTED: 0x15,
  USB_ONLY: 0x16,
  COMMAND_BUSY: 0x17,
  STATE: 0x18,
  PIN_INVALID: 0x19,
  PIN_IN_USE: 0x1a,
} as const;

const NAMES = new Map<number, string>(Object.entries(Status).map(([name, code]) => [code, name]));

export const statusName = (status: number) =>
  NAMES.get(status) ?? `STATUS_${status.toString(16).padStart(2, "0")}`;

/** These prove that the command did not run, so any command may be sent again. */
export const asksForResend = (status: number) =>
  status === Status.BUSY ||
  status === Status.BULK_LOCKED ||
  status === Status.CRC_ERROR ||
  status === Status.COMMAND_BUSY;
