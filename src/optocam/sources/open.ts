import { parseSourceAddress } from "./address.ts";
import type { Source } from "./source.ts";

export interface SourceOptions {
  from: string;
  /** The one host whose SSH key is not checked. */
  anyHostKey?: string | undefined;
  /** Try a login that was refused a moment ago. */
  retriesLogin?: boolean;
}

/** Checks the address and the key file. Nothing is sent yet. */
export async function openSource(options: SourceOptions): Promise<Source> {
  const address = parseSourceAddress(options.from);
  return address.kind === "ssh"
    ? (await import("./ssh/source.ts")).sshSource(address.ssh, options)
    : (await import("./gallery.ts")).gallerySource(address.url);
}
