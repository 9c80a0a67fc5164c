// Changing settings by name.
import { Failure } from "../../../core/failure.ts";
import type { Chip } from "../../protocol/chips.ts";
import { channelName, channelOf, settingName } from "../../protocol/settings/settings.ts";
import type { Device } from "../device.ts";
import { findOccupied, readDirectory } from "../slots/directory.ts";
import { interruptedLoad } from "../slots/muting.ts";
import { refuseLostHighPass } from "./high-passes.ts";
import { afterChanges, includesSetting, LiveState, numberIn, type SettingValue } from "./live-state.ts";
import { isOn } from "./loudness.ts";
import { onChip } from "./other-chip.ts";
import { type Difference, differencesIn, MUTE, planFor } from "./plan.ts";
import { type Adjustment, nearestPlayable, refuseUnplayable } from "./playable.ts";
import type { SettingReading } from "./read.ts";
import { readCurves, readRemarks } from "./remarks.ts";
import { resolveRequests, type SettingRequest } from "./requests.ts";
import { leftoverProtections, loggedSettings, type UndoLog, writeWithUndo } from "./undo-log.ts";
import { checkWiring } from "./wiring-check.ts";

export interface Change {
  requests: SettingRequest[];
  /** What `undo` will call it. */
  label: string;
  /** An unbroken run of changes that agree in this is one entry of the undo log. */
  undoGroup?: string | undefined;
  dryRun?: boolean | undefined;
  /** The name that the file was found by. A slot of that name makes the request ambiguous. */
  unlessSlot?: string | undefined;
  /** The requests were not written with these outputs in mind, so they may not take a high-pass band away. */
  keepsHighPasses?: boolean;
  /** The chip that the file was written for, where it shows that. */
  fromChip?: Chip["name"] | undefined;
  /** Lower the delays and preamps that the device cannot play, rather than refuse them. */
  fit?: boolean | undefined;
}

export interface ChangeResult {
  changes: Difference[];
  attempts: number;
  /** The parts of a file that this device does not have. */
  lacking: string[];
  /** The channels that the change is for, by this device's numbers. */
  channels: string[];
  /** The levels and bands of the channels that could clip, as they end up. */
  readings: SettingReading[];
  adjustments: Adjustment[];
  /** What will keep the change from being heard. */
  notes: string[];
}

/** For a change that is all steps, the settings that they move. Changes that agree in this can be merged. */
export const steppedSettings = ({ requests }: Change) =>
  requests.every(({ step }) => step)
    ? [...new Set(requests.map(({ setting, step }) => `${setting}:${step?.field}`))].join(" ")
    : undefined;

async function refuseIfSlot(device: Device, name: string): Promise<void> {
  const slot = await findOccupied(device, await readDirectory(device), name);
  if (!slot) return;
  throw new Failure("invalid", `"${name}" is both slot ${slot.slot} and a file in the presets folder.`, {
    hint: `Write slot:${name} or file:${name}.`,
    fields: { reason: "ambiguous" },
  });
}

/** `entries`, with every level that would lie above its ceiling brought down to it. */
function limitedTo(ceilings: SettingValue[], entries: SettingValue[], live: LiveState): SettingValue[] {
  const binding = ceilings.filter(
    (ceiling) => numberIn(afterChanges(entries, live.get(ceiling))) > numberIn(ceiling),
  );
  return [...binding, ...entries.filter((entry) => !includesSetting(binding, entry))];
}

/** A slot load that was cut short leaves the device muted at the slot's volumes. They come down before the mute is lifted. */
async function afterInterruptedLoad(live: LiveState, wanted: SettingValue[], log?: UndoLog) {
  const load = interruptedLoad(log);
  const isLeftMuted =
    load && (await live.read([MUTE])).some(isOn) && load.serial === (await live.device.serial());
  if (!isLeftMuted) return { ceilings: [], notes: [] };
  if (isOn(afterChanges(wanted, live.get(MUTE))))
    return {
      ceilings: [],
      notes: [
        `The device is still muted, since "${load.label}" was cut short. To hear it: dspi set mute off`,
      ],
    };
  const ceilings = loggedSettings(live, load)
    .map(({ before }) => before)
    .filter((entry) => !includesSetting(wanted, entry));
  await live.read(ceilings);
  return { ceilings, notes: [] };
}

export async function changeSettings(
  device: Device,
  change: Change,
  undoLog?: UndoLog,
): Promise<ChangeResult> {
  if (change.unlessSlot) await refuseIfSlot(device, change.unlessSlot);
  const live = await LiveState.of(device);
  const { chip } = live;
  const requests = onChip(change.requests, change.fromChip, chip);
  const { wanted, ceilings, lacking, placeOf } = await resolveRequests(live, requests);
  if (change.keepsHighPasses) await refuseLostHighPass(live, wanted);
  const { earlier, mayLift } = await leftoverProtections(live, wanted, ceilings, undoLog);
  const cutLoad = await afterInterruptedLoad(live, wanted, undoLog);
  const asked = limitedTo(
    [...ceilings, ...cutLoad.ceilings],
    mayLift ? [...wanted, ...earlier] : wanted,
    live,
  );
  const { entries, adjustments } = change.fit
    ? await nearestPlayable(live, asked)
    : { entries: asked, adjustments: [] };
  const otherChip = change.fromChip === chip.name ? undefined : change.fromChip;
  await checkWiring(live, entries, otherChip);
  const plan = await planFor(live, entries);
  await refuseUnplayable(live, plan.changes, requests.some(({ where }) => where) ? placeOf : undefined);
  // All reading comes before the writes, so that their read-back is the last that we ask of the device.
  const curves = await readCurves(live, wanted, plan.changes);
  const notes = [...(await readRemarks(live, wanted, plan)), ...cutLoad.notes];
  const held = mayLift ? [] : earlier.map((entry) => settingName(entry, chip));
  if (held.length > 0)
    notes.push(
      `An earlier change was cut short, and still holds ${held.join(", ")} to protect the speakers.`,
    );
  const isIdle = change.dryRun || plan.changes.length === 0;
  const attempts = isIdle
    ? 0
    : await writeWithUndo(
        live,
        plan,
        { label: change.label, steps: change.undoGroup ?? steppedSettings(change) },
        undoLog,
      );
  const channels = [...wanted, ...ceilings]
    .filter(({ parameter }) => parameter.role !== "route")
    .flatMap((entry) => channelOf(entry, chip) ?? []);
  return {
    changes: differencesIn(live, plan),
    attempts,
    lacking,
    channels: [...new Set(channels)]
      .sort((one, other) => one - other)
      .map((channel) => channelName(channel, chip)),
    readings: curves,
    adjustments,
    notes,
  };
}

export const compareSettings = (device: Device, change: Change, undoLog?: UndoLog) =>
  changeSettings(device, { ...change, dryRun: true }, undoLog);
