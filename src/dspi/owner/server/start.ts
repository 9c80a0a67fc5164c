import { Failure } from "../../../core/failure.ts";
import type { Port } from "../port.ts";
import { connectorFor } from "./connector.ts";
import { claimPort } from "./election.ts";
import { Owner, type OwnerOptions } from "./owner.ts";

/** Makes this process the port's owner. Throws `busy` if the port has one already. */
export async function becomeOwner(port: Port, options: OwnerOptions): Promise<Owner> {
  const ownership = await claimPort(port);
  if (!ownership) {
    const hint = "'dspi owner status' shows it, and 'dspi owner stop' ends it.";
    throw new Failure("busy", `${port.name} already has an owner.`, { hint });
  }
  const openLink = await connectorFor(port, options.baud).catch((error) => {
    ownership.release();
    throw error;
  });
  return new Owner(port, ownership, openLink, options);
}
