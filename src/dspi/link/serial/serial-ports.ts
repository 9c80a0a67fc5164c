import { readdirSync, readFileSync, realpathSync } from "node:fs";
import { unless } from "../../../core/errno.ts";

export interface SerialPortInfo {
  path: string;
  /** A path that stays the same when the adapter is plugged in again. */
  stable_path?: string;
  description?: string;
}

const ABSENT = ["ENOENT", "ENOTDIR", "EACCES"];
const BY_ID = "/dev/serial/by-id";
const list = (folder: string) => unless(ABSENT, () => readdirSync(folder)) ?? [];

/** serialport's own listing needs udevadm, which small systems and containers lack. */
function listFromSysfs(): SerialPortInfo[] {
  const stable = new Map(
    list(BY_ID).map((name) => [unless(ABSENT, () => realpathSync(`${BY_ID}/${name}`)), name]),
  );
  const isReal = (name: string) =>
    list(`/sys/class/tty/${name}`).includes("device") &&
    // The kernel makes ttyS nodes for UARTs that are not fitted, and gives them type 0.
    unless(ABSENT, () => readFileSync(`/sys/class/tty/${name}/type`, "utf8").trim()) !== "0";
  return list("/sys/class/tty")
    .filter(isReal)
    .map((name) => {
      const id = stable.get(`/dev/${name}`);
      const description = id?.replace(/^usb-|-if\d+(-port\d+)?$/g, "").replaceAll("_", " ");
      return { path: `/dev/${name}`, stable_path: id && `${BY_ID}/${id}`, description };
    });
}

export async function listSerialPorts(): Promise<SerialPortInfo[]> {
  if (process.platform === "linux") return listFromSysfs();
  const { autoDetect } = await import("@serialport/bindings-cpp");
  return (await autoDetect().list()).map(({ path, manufacturer }) => ({ path, description: manufacturer }));
}
