// What the OpenSSH and Dropbear servers share. Each runs without root and finds its one user through nss_wrapper,
// so the machine's accounts play no part.
import { execFileSync } from "node:child_process";
import { appendFileSync, cpSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { LOOPBACK } from "./daemon.ts";
import { unpacked } from "./store-servers.ts";

export const SSH_LOGIN = { user: "camera", password: "dummy: pässword#1" };
const NOBODY = 65_534;

/** Writes the files of an account whose home is `home` into `folder`. */
export function makeAccount(folder: string, home: string) {
  const [passwd, group, library] = ["passwd", "group", "nss.so"].map((name) => join(folder, name));
  const isRoot = process.getuid?.() === 0;
  const [uid, gid] = isRoot ? [NOBODY, NOBODY] : [process.getuid?.(), process.getgid?.()];
  const hash = execFileSync("openssl", ["passwd", "-6", SSH_LOGIN.password], { encoding: "utf8" }).trim();
  writeFileSync(passwd, `${SSH_LOGIN.user}:${hash}:${uid}:${gid}::${home}:/bin/sh\n`);
  writeFileSync(group, `${SSH_LOGIN.user}:x:${gid}:\n`);
  // That user may not see into this checkout.
  cpSync(join(unpacked().lib, "libnss_wrapper.so"), library, { dereference: true });
  return {
    /** Runs what follows it as that user. It ends in `env`, so more variables may come first. */
    commandPrefix: [
      ...(isRoot ? ["setpriv", `--reuid=${uid}`, `--regid=${gid}`, "--clear-groups"] : []),
      ...["env", `LD_PRELOAD=${library}`, `NSS_WRAPPER_PASSWD=${passwd}`, `NSS_WRAPPER_GROUP=${group}`],
    ],
    /** Makes that user the owner of `path` and all below it. */
    chown(path: string): void {
      if (isRoot) execFileSync("chown", ["-R", `${uid}:${gid}`, path]);
    },
  };
}

/** Adds the key of the server at `port` to known_hosts in the home folder `clientHome`. */
export function addKnownHost(clientHome: string, port: number, hostKey: string): void {
  mkdirSync(join(clientHome, ".ssh"), { recursive: true });
  appendFileSync(join(clientHome, ".ssh/known_hosts"), `[${LOOPBACK}]:${port} ${hostKey}\n`);
}
