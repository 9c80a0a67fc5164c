import { unless } from "../../cli/outcome.ts";
import type { Define } from "../../cli/program.ts";
import { table } from "../../cli/table.ts";
import { printable } from "../../cli/text.ts";
import { describeHolder, findHolder } from "../link/holders.ts";
import { listSerialPorts } from "../link/serial-ports.ts";
import { resolvePort } from "../owner/port.ts";

async function stateOf(path: string) {
  const problem = await resolvePort(path).then(
    () => undefined,
    (error: Error) => error.message,
  );
  return { problem, holder: unless(["ENOENT"], () => findHolder(path)) };
}

export const define: Define = (command, io) =>
  command
    .description("List the ports that a DSPi could be on, and who is using each. No port is opened.")
    .example("dspi ports", "Find the value for --port")
    .action(async () => {
      const found = await listSerialPorts();
      const ports = await Promise.all(
        found.map(async (port) => ({ ...port, ...(await stateOf(port.path)) })),
      );
      const rows = ports.map(({ path, stable_path, description, problem, holder }) =>
        [
          stable_path ?? path,
          description ?? "",
          problem ?? (holder ? `used by ${describeHolder(holder)}` : "free"),
        ].map(printable),
      );
      await io.result({ ports }, (paint) =>
        table(paint, ["PORT", "WHAT", "STATE"], [...rows, ["sim", "the built-in simulator", "free"]]),
      );
    });
