import { VERSION } from "../../../core/version.ts";
import { allCommands, commandName } from "../../protocol/commands/catalog.ts";
import { Status } from "../../protocol/commands/status.ts";
import { type Direction, FrameType } from "../../protocol/frames.ts";
import { NotifyEvent } from "../../protocol/notifications.ts";
import body from "./dissector.lua";

const luaTable = (names: [name: string, code: number][]) =>
  `{\n${names.map(([name, code]) => `  [0x${code.toString(16)}] = "${name}",\n`).join("")}}`;

function commandsOf(type: Direction): string {
  const codes = new Set(allCommands().flatMap((command) => (command.type === type ? command.code : [])));
  return luaTable([...codes].map((code) => [commandName({ type, code }), code]));
}

/** A Wireshark plugin in Lua, with the names from our own tables. */
export const dissector = () =>
  [
    `-- A Wireshark dissector for the files of 'dspi decode --pcapng', printed by 'dspi dissector' ${VERSION}.`,
    "local COMMANDS = {}",
    `COMMANDS[${FrameType.SET}] = ${commandsOf("set")}`,
    `COMMANDS[${FrameType.GET}] = ${commandsOf("get")}`,
    `local STATUSES = ${luaTable(Object.entries(Status))}`,
    `local EVENTS = ${luaTable(Object.entries(NotifyEvent))}`,
    body.replace(/^-- luacheck.*\n/gm, "").trimEnd(),
  ].join("\n");
