// From what a user typed for --port to the device that it means.
import { accessSync, constants, realpathSync, statSync } from "node:fs";
import { errorCode, unless } from "../../core/errno.ts";
import { Failure } from "../../core/failure.ts";
import { stateFolder } from "../../core/settings.ts";
import { shellWord } from "../../core/text.ts";
import { type Access, lockName } from "../link/serial/lock-file.ts";

interface Common {
  /** For messages, and for starting an owner from any folder. */
  name: string;
  /** The same for every path to one device, and fit for a file name. */
  key: string;
  access: Access;
}

export type Port = Common &
  (
    | { kind: "serial" }
    | { kind: "usb"; serial: string }
    | { kind: "tcp"; host: string; tcpPort: number }
    | { kind: "sim"; words: string[] }
  );

/** A socket's path has room for about 100 bytes. */
const LONGEST_KEY = 40;
const ANYONE: Access = { uid: 0, gid: 0, mode: 0o666 };

const digest = (text: string) => process.getBuiltinModule("node:zlib").crc32(text).toString(16);

const keyFor = (text: string) =>
  /^[\w.-]+$/.test(text) && text.length <= LONGEST_KEY
    ? text
    : `${text.replace(/[^\w.-]/g, "_").slice(0, LONGEST_KEY - 9)}-${digest(text)}`;

function noPermission(name: string, device: string): Failure {
  const group =
    process.platform === "linux" ? `sudo usermod -aG $(stat -Lc %G ${device}) $USER` : `ls -l ${device}`;
  return new Failure("unreachable", `You have no permission to open ${name}.`, {
    hint: `Join the group that owns it ('${group}'), then log in again.`,
    fields: { reason: "permission" },
  });
}

function serialPort(path: string): Port {
  const hint = "'dspi ports' lists the ports. With no hardware, try --port sim.";
  try {
    const device = unless(["ENOENT", "ENOTDIR", "ELOOP", "ENAMETOOLONG"], () => realpathSync.native(path));
    if (!device)
      throw new Failure("unreachable", `There is no port at ${path}.`, {
        hint,
        fields: { reason: "missing" },
      });
    const access = statSync(device);
    if (!access.isCharacterDevice())
      throw new Failure("unreachable", `${path} is not a serial port.`, { hint });
    accessSync(device, constants.R_OK | constants.W_OK);
    // macOS has two nodes for each port.
    return { kind: "serial", name: device, key: keyFor(lockName(device).replace(/^tty\./, "cu.")), access };
  } catch (error) {
    if (errorCode(error) === "ENOENT") return serialPort(path);
    throw errorCode(error) === "EACCES" || errorCode(error) === "EPERM"
      ? noPermission(path, shellWord(path))
      : error;
  }
}

function tcpPort(text: string): Port {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url?.hostname || !url.port) {
    throw new Failure("invalid", `${text} is not the address of a serial bridge.`, {
      hint: "Write tcp://host:port.",
    });
  }
  const host = url.hostname.toLowerCase().replace(/^\[|\]$/g, "");
  const key = keyFor(`tcp-${host === "localhost" ? "127.0.0.1" : host}-${url.port}`);
  return { kind: "tcp", name: `tcp://${url.host}`, key, access: ANYONE, host, tcpPort: Number(url.port) };
}

function simulatedPort(name: string): Port {
  const uid = process.geteuid?.() ?? 0;
  const key = `sim-${uid}-${digest(`${stateFolder("dspi")}\0${name}`)}`;
  return { kind: "sim", name, key, access: { uid, gid: -1, mode: 0o600 }, words: name.split(":").slice(1) };
}

export async function resolvePort(text: string | undefined): Promise<Port> {
  if (text === undefined || /^usb(:|$)/i.test(text)) {
    const { serial, access = ANYONE } = await (await import("./usb-port.ts")).chooseUsbDevice(text);
    return { kind: "usb", name: `usb:${serial}`, key: keyFor(`usb-${serial}`), access, serial };
  }
  if (/^sim(:|$)/i.test(text)) return simulatedPort(text.toLowerCase());
  if (/^tcp:/i.test(text)) return tcpPort(text);
  return serialPort(text);
}
