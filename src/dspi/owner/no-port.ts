import { Failure } from "../../cli/outcome.ts";
import { listSerialPorts } from "../link/serial-ports.ts";

/** We never try a port unasked, since our probe could upset whatever else is on it. */
export async function noPortGiven(): Promise<Failure> {
  const paths = (await listSerialPorts()).map(({ path }) => path);
  const found =
    paths.length > 0 ? `Serial ports here: ${paths.join(", ")}.` : "There is no serial port here.";
  return new Failure("invalid", `No port was named. ${found}`, {
    hint: "Give --port or set DSPI_PORT. With no hardware, try --port sim.",
    fields: { ports: paths },
  });
}
