/** For the calls that take no timeout. */
const USB_CALL_MS = 3000;
/** The library's own timeout gets this long to fire first. */
const GRACE_MS = 250;

/** The `usb` package's timeouts rely on the system cancelling a transfer, which a stuck host controller does not. */
export function withDeadline<T>(call: Promise<T>, ms = USB_CALL_MS): Promise<T> {
  let timer: NodeJS.Timeout;
  const expired = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(new Error(`no answer from USB in ${ms} ms`)), ms);
  });
  return Promise.race([call, expired]).finally(() => clearTimeout(timer));
}

export const transferDeadline = <T>(call: Promise<T>, timeoutMs: number) =>
  withDeadline(call, timeoutMs + GRACE_MS);
