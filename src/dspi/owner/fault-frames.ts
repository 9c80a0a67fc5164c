// Picking out of a job's trace the lines that show a fault on the link.

/** How many lines are kept on each side of a fault. */
export const CONTEXT_LINES = 4;

const FAULT = / serial request_id=\S+ event=(?:(timeout)|dropped reason=(\w+)|response status=(CRC_ERROR))/;

export const isSerialLine = (line: string) => line.includes("Z serial ");

/** The kind of wire fault that a trace line records, if any. */
export function faultIn(line: string): string | undefined {
  const [, timeout, reason, crcError] = FAULT.exec(line) ?? [];
  return crcError ? "damaged_request" : (timeout ?? reason);
}

/** Leaves out the frames that are far from any fault. After a failure, the end counts as one. */
export function aroundFaults(lines: string[], hasFailed: boolean): string[] {
  const faults = lines.flatMap((line, index) => (faultIn(line) ? index : []));
  if (hasFailed) faults.push(lines.findLastIndex(isSerialLine));
  return lines.filter(
    (line, index) => !isSerialLine(line) || faults.some((at) => Math.abs(at - index) <= CONTEXT_LINES),
  );
}
