import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Define } from "../../cli/program.ts";
import { table } from "../../cli/table.ts";
import { Failure } from "../../core/failure.ts";
import { printable } from "../../core/text.ts";
import { describePortUser, findPortUser } from "../link/serial/port-users.ts";
import { listSerialPorts, type SerialPortInfo } from "../link/serial/serial-ports.ts";
import { listUsbDevices, type UsbDevice } from "../link/usb/devices.ts";
import { isClaimed } from "../link/usb/usb-link.ts";
import { resolvePort } from "../owner/port.ts";

/** `node` is the file that a user of the port has open. */
async function withState(port: SerialPortInfo, node: string | undefined, usb?: UsbDevice) {
  const failure = await resolvePort(port.path).then(() => undefined, Failure.from);
  const holder = node ? await findPortUser(node) : undefined;
  const in_use = holder !== undefined || (usb !== undefined && (await isClaimed(usb)));
  return {
    ...port,
    kind: usb ? "usb" : "serial",
    problem: failure?.message,
    hint: failure?.hint,
    in_use,
    holder,
  };
}

export const define: Define = (command, io) =>
  command
    .description(
      "List the DSPis on USB and the serial ports, and who is using each. Nothing is sent to any of them.",
    )
    .option("--udev-rule", "print the rule that lets users reach a DSPi over USB on Linux")
    .example("dspi ports", "Find the value for --port")
    .example(
      "dspi ports --udev-rule | sudo tee /etc/udev/rules.d/70-dspi.rules",
      "Mend a USB permission error",
    )
    .action(async ({ udevRule }: { udevRule?: boolean }) => {
      if (udevRule) {
        const rule = readFileSync(join(import.meta.dirname, "../contrib/70-dspi.rules"), "utf8");
        return io.result({ rule }, () => rule.trimEnd());
      }
      const ports = await Promise.all([
        ...(await listUsbDevices()).map(({ serial, node, device }) =>
          withState({ path: `usb:${serial}`, description: "DSPi" }, node, device),
        ),
        ...(await listSerialPorts()).map((port) => withState(port, port.path)),
      ]);
      const rows = ports.map(({ path, stable_path, description = "serial port", problem, in_use, holder }) =>
        [
          stable_path ?? path,
          description,
          problem ?? (in_use ? `used by ${holder ? describePortUser(holder) : "another program"}` : "free"),
        ].map(printable),
      );
      const hints = new Set(ports.flatMap(({ hint }) => (hint ? `\n${printable(hint)}` : [])));
      await io.result({ ports }, (paint) =>
        [
          table(paint, ["PORT", "WHAT", "STATE"], [...rows, ["sim", "the built-in simulator", "free"]]),
          ...hints,
        ].join("\n"),
      );
    });
