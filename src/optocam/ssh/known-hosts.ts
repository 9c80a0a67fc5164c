// Checking a server's key against OpenSSH's known_hosts files. Their format is in sshd(8).
import { createHash, createHmac } from "node:crypto";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { unless } from "../../core/errno.ts";
import { briefMessageOf, Failure } from "../../core/failure.ts";
import { homeFolder } from "../../core/settings.ts";
import { shellWord } from "../../core/text.ts";
import { SSH_PORT, type SshAddress } from "./address.ts";
import { SshFault } from "./fault.ts";

type Host = Pick<SshAddress, "host" | "port">;

interface KnownKey {
  key: Buffer;
  type: string;
  isRevoked: boolean;
  file: string;
}

const SYSTEM_FILE = "/etc/ssh/ssh_known_hosts";
const userFile = () => join(homeFolder(), ".ssh/known_hosts");

const nameOf = ({ host, port }: Host) => (port === SSH_PORT ? host : `[${host}]:${port}`);

export const fingerprint = (key: Buffer) =>
  `SHA256:${createHash("sha256").update(key).digest("base64").replace(/=+$/, "")}`;

/** `patterns` is a hashed name, or a list of names with `*`, `?` and a leading `!`. */
function matches(patterns: string, name: string): boolean {
  const [, salt, hash] = /^\|1\|([^|]+)\|([^|]+)$/.exec(patterns) ?? [];
  if (salt) return createHmac("sha1", Buffer.from(salt, "base64")).update(name).digest("base64") === hash;
  const matching = patterns.split(",").filter((pattern) => {
    const literal = pattern.replace(/^!/, "").replace(/[^\w*?]/g, "\\$&");
    return new RegExp(`^${literal.replace(/\*+/g, ".*").replaceAll("?", ".")}$`, "i").test(name);
  });
  return matching.length > 0 && !matching.some((pattern) => pattern.startsWith("!"));
}

function readLines(file: string): string[] {
  try {
    return (unless(["ENOENT", "ENOTDIR"], () => readFileSync(file, "utf8")) ?? "").split("\n");
  } catch (error) {
    throw new Failure("invalid", `Cannot read ${file}: ${briefMessageOf(error)}`, {
      hint: "Make it a file that this user can read.",
    });
  }
}

function keysIn(file: string, name: string): KnownKey[] {
  return readLines(file).flatMap((line) => {
    const fields = line.trim().split(/\s+/);
    const isRevoked = fields[0] === "@revoked";
    const [patterns = "", type = "", key] = fields.slice(isRevoked ? 1 : 0);
    // ssh2 takes no host certificates, so a @cert-authority line is of no use.
    if (!key || /^[#@]/.test(patterns) || !matches(patterns, name)) return [];
    return { key: Buffer.from(key, "base64"), type, isRevoked, file };
  });
}

/** The keys that this machine knows for one server. */
export class KnownHostKeys {
  private readonly keys: KnownKey[];
  private readonly withoutPort: KnownKey[];

  constructor(
    private readonly server: Host,
    files = [userFile(), SYSTEM_FILE],
  ) {
    this.keys = files.flatMap((file) => keysIn(file, nameOf(server)));
    // Like ssh, fall back on the keys of the same host's usual port.
    this.withoutPort = server.port === SSH_PORT ? [] : files.flatMap((file) => keysIn(file, server.host));
  }

  /** Such as `ssh-ed25519`. A server has keys of several types, and must be asked for one of these. */
  get types(): string[] {
    const keys = this.keys.length > 0 ? this.keys : this.withoutPort;
    return keys.filter(({ isRevoked }) => !isRevoked).map(({ type }) => type);
  }

  /** Why `key` must not be trusted, with the command that mends that. Undefined if it is the known one. */
  objection(key: Buffer): SshFault | undefined {
    const { host, port } = this.server;
    const name = nameOf(this.server);
    const refuse = (message: string, hint: string) => new SshFault(message, { hint, isLasting: true });
    const revoked = [...this.keys, ...this.withoutPort].find(
      (known) => known.isRevoked && known.key.equals(key),
    );
    if (revoked) {
      const message = `The host key of ${name} (${fingerprint(key)}) is revoked in ${revoked.file}.`;
      return refuse(message, "Give the server a new key, and add that to known_hosts.");
    }
    const trusted = this.keys.filter(({ isRevoked }) => !isRevoked);
    if ((trusted.length > 0 ? trusted : this.withoutPort).some((known) => known.key.equals(key)))
      return undefined;
    const add = `ssh-keyscan ${port === SSH_PORT ? "" : `-p ${port} `}${host} >> ${shellWord(userFile())}`;
    const [old] = trusted;
    if (!old) {
      return refuse(
        `The host key of ${name} is unknown. Its fingerprint is ${fingerprint(key)}.`,
        `If that is the server's own key, run: mkdir -p ${shellWord(dirname(userFile()))} && ${add}`,
      );
    }
    return refuse(
      `The host key of ${name} has changed, so this may be another machine. Its fingerprint is now ${fingerprint(key)}.`,
      `If the server was given that key, run: ssh-keygen -f ${shellWord(old.file)} -R ${shellWord(name)} && ${add}`,
    );
  }
}
