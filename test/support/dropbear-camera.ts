// A stand-in for the camera's Buildroot image: Debian's Dropbear on loopback, with nothing but BusyBox on the PATH.
import { type ChildProcess, execFileSync } from "node:child_process";
import { mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { killServer, LOOPBACK, type ServerGroup, sparePort } from "./daemon.ts";
import { addKnownHost, makeAccount, SSH_LOGIN } from "./ssh-account.ts";

const BUSYBOX = execFileSync("sh", ["-c", "command -v busybox"], { encoding: "utf8" }).trim();
/** Debian's BusyBox has these, and Buildroot's default one does not. */
const NOT_IN_BUILDROOT = ["stat", "timeout", "ionice", "comm", "split", "tac", "busybox"];

export async function startCamera(serverGroup: ServerGroup) {
  const port = await sparePort();
  const at = (...parts: string[]) => serverGroup.path(`camera-${port}`, ...parts);
  const photos = at("photos");
  for (const folder of [photos, at("bin")]) mkdirSync(folder, { recursive: true });
  for (const applet of execFileSync(BUSYBOX, ["--list"], { encoding: "utf8" }).trim().split("\n")) {
    if (!NOT_IN_BUILDROOT.includes(applet)) symlinkSync(BUSYBOX, at("bin", applet));
  }

  const account = makeAccount(at(), at());
  const command = [
    ...account.commandPrefix,
    `PATH=${process.env.PATH}:/usr/sbin`,
    ...["dropbear", "-F", "-E", "-p", `${LOOPBACK}:${port}`, "-r", at("key"), "-P", "/dev/null"],
    // Dropbear takes only a shell from /etc/shells, and sets its own PATH.
    ...["-c", `PATH=${at("bin")} exec sh -c "$SSH_ORIGINAL_COMMAND"`],
  ];

  let server: ChildProcess;
  let hostKey = "";
  function makeHostKey(): void {
    rmSync(at("key"), { force: true });
    const output = execFileSync("dropbearkey", ["-t", "ed25519", "-f", at("key")], { stdio: "pipe" });
    hostKey = /ssh-ed25519 \S+/.exec(String(output))?.[0] ?? "";
    account.chown(at("key"));
  }
  async function switchOn(): Promise<void> {
    server = await serverGroup.start(command, port);
  }
  makeHostKey();
  await switchOn();

  return {
    ...{ port, photos, makeHostKey, switchOn },
    /** Refuses new connections. Those that are open go on, so cut them with a relay. */
    switchOff: () => killServer(server),
    /** Puts a shell script in place of an applet, or with none, removes it. `$real` in it is the applet. */
    replaceApplet(name: string, script?: string): void {
      rmSync(at("bin", name));
      const text = `#!${at("bin/sh")}\nreal="${BUSYBOX} ${name}"\n${script}\n`;
      if (script) writeFileSync(at("bin", name), text, { mode: 0o755 });
    },
    /** Adds the present key, as reached at port `via`, to known_hosts in the home folder `clientHome`. */
    trustFrom: (clientHome: string, via = port) => addKnownHost(clientHome, via, hostKey),
    env: (via = port) => ({
      OPTOCAM_FROM: `ssh://${SSH_LOGIN.user}@${LOOPBACK}:${via}${encodeURI(photos)}`,
      OPTOCAM_FROM_PASSWORD: SSH_LOGIN.password,
    }),
  };
}
