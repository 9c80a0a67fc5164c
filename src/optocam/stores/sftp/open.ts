import { posix } from "node:path";
import { Failure } from "../../../core/failure.ts";
import { parseSshAddress } from "../../ssh/address.ts";
import type { Store, StoreOptions } from "../store.ts";
import { Connection } from "./connection.ts";
import { RemoteFiles } from "./files.ts";
import { SftpStore } from "./store.ts";

export function open(to: string, options: StoreOptions): Store {
  const address = parseSshAddress(to);
  if (!address) {
    // The address is not shown, since a password in a broken one cannot be found and hidden.
    throw new Failure("invalid", "--to is not an SFTP address that optocam can use.", {
      hint: "Give sftp://user@host[:port]/absolute/path with no ? or #, and any password in OPTOCAM_TO_PASSWORD.",
    });
  }
  // As in curl, /~/ stands for the home folder, where an SFTP session starts.
  const root = posix.normalize(address.path.replace(/^\/~(?=\/|$)/, ".") || "/");
  const connection = new Connection(address);
  return new SftpStore(address.label, connection, new RemoteFiles(address.label, root, connection), options);
}
