// Debian's OpenSSH on loopback, with keys and a user of its own. `node scripts/setup.js --for-integration` unpacks it.
import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { LOOPBACK, type ServerGroup, sparePort } from "./daemon.ts";
import { addKnownHost, makeAccount, SSH_LOGIN } from "./ssh-account.ts";
import { USR } from "./store-servers.ts";

export { SSH_LOGIN };

/** Makes a key pair at `path`, and gives the type and the public key as known_hosts has them. */
export function makeKey(path: string, type = "ed25519", passphrase = ""): string {
  execFileSync("ssh-keygen", ["-q", "-t", type, "-N", passphrase, "-C", "", "-f", path]);
  return readFileSync(`${path}.pub`, "utf8").trim();
}

interface SshdOptions {
  /** False for a server that allows nothing but SFTP, as many a NAS does. */
  hasShell?: boolean;
  /** Options of sftp-server(8), such as `-P hardlink` to refuse a request. */
  sftpOptions?: string;
}

export async function startSshd(
  serverGroup: ServerGroup,
  { hasShell = true, sftpOptions = "" }: SshdOptions = {},
) {
  const port = await sparePort();
  const home = serverGroup.path(`sshd-${port}`);
  const at = (name: string) => join(home, name);
  const root = at("files");
  mkdirSync(root, { recursive: true });
  const hostKeys = { ed25519: makeKey(at("host-ed25519")), ecdsa: makeKey(at("host-ecdsa"), "ecdsa") };
  const key = serverGroup.path(`key-${port}`);
  writeFileSync(at("authorized_keys"), `${makeKey(key)}\n`);

  const account = makeAccount(home, root);
  // That user may not see into this checkout.
  cpSync(join(USR, "sbin/sshd"), at("sshd"));
  writeFileSync(
    at("config"),
    `ListenAddress ${LOOPBACK}:${port}
    HostKey ${at("host-ed25519")}
    HostKey ${at("host-ecdsa")}
    AuthorizedKeysFile ${at("authorized_keys")}
    PidFile none
    StrictModes no
    UsePAM no
    MaxStartups 100
    Subsystem sftp internal-sftp ${sftpOptions}
    ${hasShell ? "" : `ForceCommand internal-sftp ${sftpOptions}`}\n`,
  );
  account.chown(home);
  chmodSync(root, 0o777);
  await serverGroup.start(
    [...account.commandPrefix, at("sshd"), "-D", "-f", at("config"), "-E", at("log")],
    port,
  );

  return {
    ...{ port, root, key, hostKeys },
    authorizedKeys: at("authorized_keys"),
    /** How many lines of the server's log match. */
    logged: (pattern: RegExp) =>
      readFileSync(at("log"), "utf8")
        .split("\n")
        .filter((line) => pattern.test(line)).length,
    /** Adds this server, as reached at port `via`, to known_hosts in the home folder `clientHome`. */
    trustFrom: (clientHome: string, via = port) => addKnownHost(clientHome, via, hostKeys.ed25519),
    /** The settings for a store in `folder` on this server, reached at port `via`. */
    env: (folder: string, via = port) => ({
      OPTOCAM_TO: `sftp://${SSH_LOGIN.user}@${LOOPBACK}:${via}${encodeURI(join(root, folder))}`,
      OPTOCAM_TO_KEY: key,
    }),
  };
}

export type Sshd = Awaited<ReturnType<typeof startSshd>>;

/** Another maker's SFTP server: it has no links, replaces on a rename, and cannot sync. */
export async function startRcloneSftp(serverGroup: ServerGroup) {
  const port = await sparePort();
  const at = (name: string) => serverGroup.path(`rclone-${port}`, name);
  mkdirSync(at("files"), { recursive: true });
  const hostKey = makeKey(at("host"));
  const { user, password } = SSH_LOGIN;
  const options = [
    `--addr=${LOOPBACK}:${port}`,
    `--key=${at("host")}`,
    `--user=${user}`,
    `--pass=${password}`,
  ];
  const files = [
    `--authorized-keys=`,
    `--config=${at("config")}`,
    `--cache-dir=${at("cache")}`,
    "--dir-cache-time=0",
  ];
  await serverGroup.start(["rclone", "serve", "sftp", at("files"), ...options, ...files], port);
  return {
    root: at("files"),
    knownHost: `[${LOOPBACK}]:${port} ${hostKey}\n`,
    env: (folder: string) => ({
      OPTOCAM_TO: `sftp://${user}@${LOOPBACK}:${port}/${encodeURI(folder)}`,
      OPTOCAM_TO_PASSWORD: password,
    }),
  };
}
