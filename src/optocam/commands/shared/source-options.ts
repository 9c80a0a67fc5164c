import type { ToolCommand } from "../../../cli/command.ts";

export interface SourceFlags {
  from?: string | undefined;
  anyHostKey?: string | undefined;
}

export const withSource = (command: ToolCommand) =>
  command
    .setting(
      "--from <camera>",
      "first fetch new photos into the folder from ssh://root@host[:port][/path], or from the gallery at http://host; with no --to, that is all",
      { env: "OPTOCAM_FROM" },
    )
    .variable(
      "OPTOCAM_FROM_PASSWORD, OPTOCAM_FROM_KEY",
      "The camera's SSH password, or a private key's path.",
    )
    .setting(
      "--any-host-key <host>",
      "skip the SSH host key check for this one camera, if it makes a new key at each boot",
      { env: "OPTOCAM_ANY_HOST_KEY" },
    );
