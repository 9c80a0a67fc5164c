// What can be found out about a serial port without opening it.
import { existsSync, readFileSync } from "node:fs";
import { basename } from "node:path";
import { unless } from "../../core/errno.ts";
import { busyPort, describePortUser, findPortUser, type PortUser } from "../link/serial/port-users.ts";
import { type Finding, failed, passed } from "./finding.ts";

/** `consoles` is the text of /proc/consoles. */
export function checkConsole(device: string, holder: PortUser | undefined, consoles: string): Finding {
  const name = basename(device);
  const unit = `serial-getty@${name}.service`;
  const isKernels = consoles.split("\n").some((line) => line.split(" ")[0] === name);
  // A getty belongs to root, so others cannot see its files. Its running unit has a control group that anyone can.
  const hasLogin =
    /getty|^login$/.test(holder?.program ?? "") ||
    existsSync(`/sys/fs/cgroup/system.slice/system-serial\\x2dgetty.slice/${unit}`);
  if (!isKernels && !hasLogin) return passed("console", "No login console uses this UART.");
  return failed(
    "console",
    `${hasLogin ? "A login prompt" : "The kernel's console"} is on ${device}. It takes the device's replies and writes its own text.`,
    "On a Raspberry Pi: sudo raspi-config, Interface Options, Serial Port, login shell No, hardware Yes. Then reboot.",
    `Elsewhere: sudo systemctl mask --now ${unit}, and take console=${name} out of the kernel's command line.`,
  );
}

export async function checkSerialUse(device: string, ownerPid: number | undefined): Promise<Finding[]> {
  const found = await findPortUser(device);
  const holder = found?.pid === ownerPid ? undefined : found;
  const busy = holder && busyPort(device, holder);
  return [
    busy
      ? failed("holder", busy.message, "Two programs on one UART take each other's replies.", busy.hint ?? "")
      : passed(
          "holder",
          found
            ? `Our own owner has the port: ${describePortUser(found)}.`
            : "No other program has the port.",
        ),
    checkConsole(
      device,
      holder,
      unless(["ENOENT", "EACCES"], () => readFileSync("/proc/consoles", "utf8")) ?? "",
    ),
  ];
}
