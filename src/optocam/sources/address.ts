import { Failure } from "../../core/failure.ts";
import { parseSshAddress, type SshAddress, urlForScpPath } from "../ssh/address.ts";

const DEFAULT_PATH = "/data/photos";

export type SourceAddress = { kind: "ssh"; ssh: SshAddress } | { kind: "gallery"; url: URL };

/** Reads `--from`. An error never shows the text, which may hold a password. */
export function parseSourceAddress(text: string): SourceAddress {
  const ssh = /^ssh:\/\//i.test(text) ? parseSshAddress(text) : undefined;
  if (ssh) return { kind: "ssh", ssh: { ...ssh, path: ssh.path || DEFAULT_PATH } };
  const url = /^http:\/\//i.test(text) && URL.canParse(text) ? new URL(text) : undefined;
  if (url && url.href === `${url.origin}/`) return { kind: "gallery", url };
  const meant = urlForScpPath(text, "ssh");
  throw new Failure("invalid", "--from is not a camera's address.", {
    hint: meant
      ? `Write it as ${meant}`
      : "Give ssh://root@HOST, with :PORT and /PATH if need be, or http://192.168.4.1 for the hotspot's gallery.",
  });
}
