// The settings that the pin rules look at, in the form that those rules take.
import { READS } from "../../protocol/commands/operations.ts";
import { PARAMETERS } from "../../protocol/settings/parameters.ts";
import type { Board } from "../../protocol/settings/pin-rules.ts";
import { recordIn, type Setting } from "../../protocol/settings/settings.ts";
import { type LiveState, offsetOf, type SettingValue, settingValue, wiringSettings } from "./live-state.ts";

export const SOURCE: Setting = { parameter: PARAMETERS.source, address: 0 };

export const pdmSwitch = ({ chip }: LiveState): Setting => ({
  parameter: PARAMETERS.outputEnabled,
  address: chip.outputs - 1,
});

export const boardSettings = (live: LiveState): Setting[] => [
  ...wiringSettings(live.chip),
  SOURCE,
  pdmSwitch(live),
];

export const valueOn = ({ bulk }: Board, setting: Setting) => settingValue(setting, recordIn(bulk, setting));

export function boardWith(board: Board, entries: SettingValue[]): Board {
  const bulk = Buffer.from(board.bulk);
  for (const entry of entries) entry.record.copy(bulk, offsetOf(entry));
  return { ...board, bulk };
}

export async function readBoard(live: LiveState): Promise<Board> {
  const empty = { chip: live.chip, bulk: Buffer.alloc(READS.bulk.size), uart: await live.uart() };
  return boardWith(empty, await live.read(boardSettings(live)));
}
