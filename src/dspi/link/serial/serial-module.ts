// The serial module has native code, which can be missing or built for another processor.
import { dirname } from "node:path";
import { Failure, messageOf } from "../../../core/failure.ts";
import { shellWord } from "../../../core/text.ts";

const MODULE = "@serialport/bindings-cpp";

export const brokenSerialModule = (what: string) =>
  new Failure("unreachable", `The serial module ${MODULE} ${what}.`, {
    hint: `Build it for this machine, which needs python3, make and g++: cd ${shellWord(dirname(import.meta.dirname))} && npm rebuild ${MODULE} --build-from-source`,
    fields: { reason: "serial_module" },
  });

export const loadSerialStream = () =>
  import("./serial-stream.ts").catch((error) =>
    Promise.reject(brokenSerialModule(`cannot be loaded (${messageOf(error).trim().split("\n")[0]})`)),
  );
