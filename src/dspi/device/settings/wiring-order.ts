// An order of writes that the firmware's pin rules accept at every step. It refuses a pin that is in use, and will
// not move some pins while they run. So things go off first, then pins move, then things go on. Where that is not
// enough, something is switched off or put on a spare pin for a moment.
import {
  type Board,
  claims,
  isSourceEnabled,
  type PinRefusal,
  wiringIn,
  wiringRefusal,
} from "../../protocol/settings/pin-rules.ts";
import { settingNamed } from "../../protocol/settings/setting-names.ts";
import type { Setting } from "../../protocol/settings/settings.ts";
import { DAC_MUTE, isWiring, type WiringParameter, wiringOf } from "../../protocol/settings/wiring.ts";
import { boardSettings, boardWith, pdmSwitch, readBoard, SOURCE, valueOn } from "./board.ts";
import { includesSetting, isSame, type LiveState, type SettingValue, settingValue } from "./live-state.ts";
import { freePins, pinFailure } from "./wiring-check.ts";

/** For these, a higher stored number takes more pins or starts a signal. */
const SWITCHES = /\.(enabled|type|clock-pins|channels)$|^(enabled|dac-mute)$/;
const SPDIF_INPUTS = "spdif.inputs";

const byteOf = ({ record }: SettingValue) => record.readUInt8(0);
const withByte = (setting: Setting, byte: number) => settingValue(setting, Buffer.of(byte));
const isPin = ({ parameter }: Pick<Setting, "parameter">) => parameter.fields[0]?.isPin === true;

function refusalOf(board: Board, write: SettingValue): PinRefusal | undefined {
  if (isWiring(write.parameter)) return wiringRefusal(board, write.parameter, write.record);
  if (write.parameter !== SOURCE.parameter || isSourceEnabled(board, byteOf(write))) return undefined;
  return { kind: "unsupported", reason: "it is not enabled" };
}

/** Sorts the writes that are still to come by what they do to the pins. */
function sortWrites(board: Board, pending: SettingValue[]) {
  const sorted = { off: [] as SettingValue[], moves: [] as SettingValue[], on: [] as SettingValue[] };
  for (const write of pending) {
    const { name } = write.parameter;
    const [from, to] = [byteOf(valueOn(board, write)), byteOf(write)];
    if (name === SPDIF_INPUTS) {
      // The source in use stays enabled until the next one is. The bits are stored plus one.
      const [kept, both] = [((from - 1) & (to - 1)) + 1, ((from - 1) | (to - 1)) + 1];
      if (kept !== from) sorted.off.push(withByte(write, kept));
      if (both !== from) sorted.on.push(withByte(write, both));
    } else if (write.parameter === SOURCE.parameter) {
      const startsClocks = claims(boardWith(board, [write])).length > claims(board).length;
      sorted[startsClocks ? "on" : "off"].push(write);
    } else if (SWITCHES.test(name) && from !== to) sorted[to < from ? "off" : "on"].push(write);
    else sorted.moves.push(write);
  }
  // An idle pin moves before one in use, which would then keep it from that place.
  const users = claims(board).map(([, user]) => user);
  const isInUse = ({ parameter }: Setting) => Number(users.includes(parameter.name));
  sorted.moves.sort((one, other) => isInUse(one) - isInUse(other));
  return sorted;
}

/** The writes that switch off what keeps `move` from being made. */
const pauses = (board: Board, move: SettingValue): SettingValue[] =>
  (refusalOf(board, move)?.switches ?? []).map((name) =>
    withByte(settingNamed(name, board.chip) as Setting, 0),
  );

/** The writes that put a pin which is in the way on a spare one. An input is tried first, since it drives nothing. */
function detours(start: Board, board: Board, goal: Board, pending: SettingValue[]): SettingValue[] {
  const holders = pending.map((write) => refusalOf(board, write)?.holder);
  // A pin that a setting names may have something wired to it, even while it is idle.
  const named = [start, goal].flatMap((state) => {
    const { all } = wiringIn(state);
    return [
      ...wiringOf(state.chip).flatMap((parameter) => (isPin({ parameter }) ? all(parameter.key) : [])),
      ...claims(state, { clocks: true }).map(([pin]) => pin),
    ];
  });
  const isOutput = ({ parameter }: Setting) => Number(!/^spdif|input/.test(parameter.name));
  return pending
    .filter((move) => isPin(move) && holders.includes(move.parameter.name))
    .sort((one, other) => isOutput(one) - isOutput(other))
    .flatMap((move) =>
      [start, board, goal]
        .map((state) => freePins(state, move.parameter as WiringParameter))
        .reduce((common, free) => common.filter((pin) => free.includes(pin)))
        .filter((pin) => pin !== byteOf(move))
        .sort((one, other) => Number(named.includes(one)) - Number(named.includes(other)))
        .map((pin) => withByte(move, pin)),
    );
}

/** `settings` as they are on `goal`, one write at a time. */
export function orderWiring(start: Board, goal: Board, settings: Setting[]): SettingValue[] {
  const writes: SettingValue[] = [];
  const detoured: SettingValue[] = [];
  const stateOf = (board: Board) =>
    settings.map((setting) => valueOn(board, setting).record.toString("hex")).join();
  const visited = new Set([stateOf(start)]);
  for (let board = start; ; ) {
    const pending = settings
      .map((setting) => valueOn(goal, setting))
      .filter((write) => !isSame(write, valueOn(board, write)));
    if (pending.length === 0) return writes;
    const firstPossible = (candidates: SettingValue[]) =>
      candidates.find(
        (write) => !refusalOf(board, write) && !visited.has(stateOf(boardWith(board, [write]))),
      );
    const detour = () => {
      const write = firstPossible(
        detours(start, board, goal, pending).filter((pin) => !includesSetting(detoured, pin)),
      );
      if (write) detoured.push(write);
      return write;
    };
    const { off, moves, on } = sortWrites(board, pending);
    const write =
      firstPossible([...off, ...moves]) ??
      firstPossible([...off, ...moves, ...on].flatMap((blocked) => pauses(board, blocked))) ??
      (moves.length > 0 ? detour() : undefined) ??
      firstPossible(on);
    if (!write) throw impossible(board, [...moves, ...off, ...on]);
    board = boardWith(board, [write]);
    visited.add(stateOf(board));
    writes.push(write);
  }
}

function impossible(board: Board, pending: SettingValue[]) {
  const write = pending.find((candidate) => refusalOf(board, candidate)) ?? (pending[0] as SettingValue);
  const { parameter } = write;
  const reason = refusalOf(board, write)?.reason ?? "the firmware takes these changes in no order";
  return pinFailure(board, isWiring(parameter) ? parameter : undefined, `${parameter.name}: ${reason}`);
}

/**
 * The stages for the wiring among `changes`, with the source where that changes too. The firmware applies a write
 * some time after it has answered, so one that depends on another begins a new stage.
 */
export async function wiringStages(live: LiveState, changes: SettingValue[]): Promise<SettingValue[][]> {
  if (!changes.some(({ parameter }) => isWiring(parameter))) return [];
  const settings = boardSettings(live);
  const pdm = pdmSwitch(live);
  // Earlier and later stages switch the PDM output off and on for good.
  const pdmOff = changes.filter((change) => includesSetting([pdm], change) && byteOf(change) === 0);
  let board = boardWith(await readBoard(live), pdmOff);
  const goal = boardWith(
    board,
    changes.filter((change) => includesSetting(settings, change) && !includesSetting([pdm], change)),
  );
  const stages: SettingValue[][] = [];
  let stage: SettingValue[] = [];
  for (const write of orderWiring(board, goal, settings)) {
    const followsRestart = stage.some(
      ({ parameter }) => parameter === DAC_MUTE || parameter === SOURCE.parameter,
    );
    if (followsRestart || includesSetting(stage, write) || refusalOf(board, write)) {
      board = boardWith(board, stage);
      stages.push(stage);
      stage = [];
    }
    stage.push(write);
  }
  return [...stages, stage];
}
