import type { Define } from "../../cli/program.ts";
import { dissector } from "../capture/wireshark/dissector.ts";

export const define: Define = (command, io) =>
  command
    .description(
      "Print a Wireshark plugin, in Lua, that names the commands, statuses and findings in the files of 'dspi decode --pcapng'. Wireshark loads it from ~/.local/lib/wireshark/plugins.",
    )
    .example("dspi dissector > dspi.lua", "Then: tshark -X lua_script:dspi.lua -r race.pcapng")
    .action(() => io.result({ lua: dissector() }, dissector));
