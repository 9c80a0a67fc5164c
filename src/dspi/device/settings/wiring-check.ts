// Refuses pins, clocks and sources that the board cannot have together, before anything is written.
import { Failure } from "../../../core/failure.ts";
import { type Chip, RP2350, range } from "../../protocol/chips.ts";
import { isInBulkBlock } from "../../protocol/settings/device-wide.ts";
import { PARAMETERS } from "../../protocol/settings/parameters.ts";
import {
  type Board,
  claims,
  isSourceEnabled,
  isUsablePin,
  takenReason,
  wiringIn,
  wiringRefusal,
} from "../../protocol/settings/pin-rules.ts";
import {
  DAC_MUTE,
  isWiring,
  NO_PIN,
  type WiringParameter,
  wiringOf,
} from "../../protocol/settings/wiring.ts";
import { boardWith, readBoard, SOURCE, valueOn } from "./board.ts";
import { type LiveState, numberIn, type SettingValue } from "./live-state.ts";

const GPIO_COUNT = 30;
const SOURCE_NAMES = PARAMETERS.source.fields[0]?.choices ?? [];
const needsEnabling = (source: number) => /^(adat|spdif\d)$/.test(SOURCE_NAMES[source] ?? "");

/** The pins that nothing uses. With `wire`, only those that it could take. */
export function freePins(board: Board, wire?: WiringParameter): number[] {
  const taken = claims(board).flatMap(([pin, user]) => (user === wire?.name ? [] : pin));
  const suits = (pin: number) =>
    !wire?.fields[0]?.isPin ||
    ((wiringRefusal(board, wire, Buffer.of(pin))?.kind ?? "running") === "running" &&
      !(wire.name.endsWith("bck-pin") && taken.includes(pin + 1)));
  return range(GPIO_COUNT).filter(
    (pin) => isUsablePin(pin, board.chip) && !taken.includes(pin) && suits(pin),
  );
}

export function pinFailure(board: Board, wire: WiringParameter | undefined, problem: string): Failure {
  const free = freePins(board, wire);
  return new Failure("invalid", `${problem}.`, {
    hint: `The free GPIOs are: ${free.join(", ") || "none"}. Or move the other in the same command.`,
    fields: { reason: "pin_refused", free_pins: free },
  });
}

function checkSource(before: Board, after: Board): void {
  const { source, spdifEnabled, one } = wiringIn(after);
  if (isSourceEnabled(after, source)) return;
  const name = SOURCE_NAMES[source] as string;
  if (source === wiringIn(before).source)
    throw new Failure("invalid", `${name} is the source in use, so it cannot be switched off.`, {
      hint: "Choose another in the same command, such as: source usb",
    });
  if (name === "adat" && after.chip !== RP2350)
    throw new Failure("invalid", `An ${after.chip.name} has no ADAT input.`);
  const inputs = range(4, 1).filter((input) => (spdifEnabled >> (input - 1)) & 1 || name === `spdif${input}`);
  const cure =
    name === "adat"
      ? `${one("adatInputPin") === NO_PIN ? "adat.input.pin GPIO " : ""}adat.input.enabled on`
      : `spdif.inputs ${inputs.join()}`;
  throw new Failure("invalid", `The source ${name} is not enabled.`, {
    hint: `Enable it first: dspi set ${cure}`,
  });
}

/** The firmware lets some switches, such as an output's type, start a signal on a pin that is in use. */
function checkConflicts(before: Board, after: Board): void {
  const old = new Set(claims(before).map(String));
  const all = claims(after);
  for (const [pin, user] of all.filter((claim) => !old.has(String(claim)))) {
    const isLoopback = (other: string) => user.startsWith("adat") && other.startsWith("adat");
    const rival = all.find(([held, other]) => held === pin && other !== user && !isLoopback(other));
    if (!rival) continue;
    const wire = wiringOf(after.chip).find(({ name }) => name === user);
    throw pinFailure(after, wire, `${user}: ${takenReason(rival)}`);
  }
}

function checkValues(before: Board, after: Board, changes: SettingValue[]): void {
  for (const change of changes) {
    const { parameter, record } = change;
    if (!isWiring(parameter)) continue;
    const withoutIt = boardWith(after, [valueOn(before, change)]);
    const refusal = wiringRefusal(withoutIt, parameter, record);
    // Those two depend on the order of the writes.
    if (!refusal || refusal.kind === "running" || refusal.kind === "pin-taken") continue;
    const problem = `${parameter.name}: ${refusal.reason}`;
    throw refusal.kind === "bad-pin"
      ? pinFailure(withoutIt, parameter, problem)
      : new Failure("invalid", `${problem}.`);
  }
}

/** `otherChip` is the chip that a file was written for, where that is not this one. */
export async function checkWiring(live: LiveState, wanted: SettingValue[], otherChip?: Chip["name"]) {
  await live.read(wanted);
  const changes = live.changesAmong(wanted);
  const concernsBoard = (change: SettingValue) =>
    isWiring(change.parameter) || (change.parameter === SOURCE.parameter && needsEnabling(numberIn(change)));
  if (!changes.some(concernsBoard) || !(await live.supports({ parameter: DAC_MUTE, address: 0 }))) return;
  const before = await readBoard(live);
  const after = boardWith(
    before,
    changes.filter(({ parameter }) => isInBulkBlock(parameter)),
  );
  try {
    checkValues(before, after, changes);
    checkConflicts(before, after);
  } catch (error) {
    if (!otherChip || !(error instanceof Failure)) throw error;
    throw new Failure("invalid", `${error.message} The file is for an ${otherChip}, whose pins differ.`, {
      hint: "Leave out --wiring, and give this board its pins with 'dspi set'.",
      fields: error.fields,
    });
  }
  checkSource(before, after);
}
