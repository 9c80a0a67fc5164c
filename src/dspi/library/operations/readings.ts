import type { RequestContext } from "../request.ts";

/** The device's chip, firmware, sample rate, temperature and active preset. */
export const status = ({ run }: RequestContext) => run("status", undefined);

/** One reading of the peak levels, clipping and CPU load. `resetClips` first clears the remembered clips. */
export async function meters({ run }: RequestContext, { resetClips }: { resetClips?: boolean } = {}) {
  const levels = await run(resetClips ? "clearClips" : "levels", undefined);
  return { ts: new Date().toISOString(), ...levels };
}
