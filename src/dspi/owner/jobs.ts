// Everything that an owner can be asked to do. Each job is a whole transaction, and has the link to itself.

import { enterBootloader } from "../device/bootloader.ts";
import type { Device } from "../device/device.ts";
import { readHealth } from "../device/diagnostics/health.ts";
import { clearClips, readLevels } from "../device/diagnostics/levels.ts";
import { measureLine, readNameBytes } from "../device/diagnostics/line-check.ts";
import { readNotifying } from "../device/diagnostics/notifying.ts";
import { race } from "../device/diagnostics/race.ts";
import { sendRaw } from "../device/diagnostics/raw.ts";
import { readSample } from "../device/diagnostics/sample.ts";
import { readStatus } from "../device/diagnostics/status.ts";
import { readToneStatus, startTone, stopTone } from "../device/diagnostics/tone.ts";
import { findToneOutputs } from "../device/diagnostics/tone-outputs.ts";
import { resetDevice } from "../device/reset.ts";
import { changeSettings, compareSettings } from "../device/settings/change.ts";
import { readChannelNames, readSettings } from "../device/settings/read.ts";
import { takeSnapshot } from "../device/settings/snapshot.ts";
import { undoLastChange } from "../device/settings/undo.ts";
import type { UndoLog } from "../device/settings/undo-log.ts";
import { applySlot, findSlotToLoad } from "../device/slots/apply-slot.ts";
import { backUp } from "../device/slots/backup.ts";
import { listSlots } from "../device/slots/directory.ts";
import { deleteSlot, renameSlot } from "../device/slots/edit-slots.ts";
import { restoreBackup } from "../device/slots/restore.ts";
import { returnTo } from "../device/slots/return-to.ts";
import { saveSlot } from "../device/slots/save-slot.ts";
import { readBoot, setStartup } from "../device/slots/startup.ts";
import { readUart, setUpUart } from "../device/uart-setup.ts";

/** Input and result travel as JSON. */
interface Job<Input, Result extends object> {
  /** A job that may change the device is never run again on a caller's behalf. */
  changes: boolean;
  run(device: Device, input: Input, undoLog?: UndoLog): Promise<Result>;
}

const reading = <Input, Result extends object>(run: Job<Input, Result>["run"]) => ({ changes: false, run });
const changing = <Input, Result extends object>(run: Job<Input, Result>["run"]) => ({ changes: true, run });

export const JOBS = {
  status: reading(readStatus),
  readNameBytes: reading(readNameBytes),
  measureLine: reading(measureLine),
  race: changing(race),
  returnTo: changing(returnTo),
  uartStatus: reading(readUart),
  setUpUart: changing(setUpUart),
  listSlots: reading(listSlots),
  notifying: reading(readNotifying),
  rawRead: reading(sendRaw),
  rawForced: changing(sendRaw),
  applySlot: changing(applySlot),
  findSlot: reading(findSlotToLoad),
  saveSlot: changing(saveSlot),
  renameSlot: changing(renameSlot),
  deleteSlot: changing(deleteSlot),
  backUp: changing(backUp),
  restoreBackup: changing(restoreBackup),
  readBoot: reading(readBoot),
  setStartup: changing(setStartup),
  readSettings: reading(readSettings),
  changeSettings: changing(changeSettings),
  compareSettings: reading(compareSettings),
  channelNames: reading(readChannelNames),
  reset: changing(resetDevice),
  bootloader: changing(enterBootloader),
  undo: changing(undoLastChange),
  health: reading(readHealth),
  sample: reading(readSample),
  toneOutputs: reading(findToneOutputs),
  toneStatus: reading(readToneStatus),
  startTone: changing(startTone),
  // It counts as a reading so that it runs with no caller listening, and again after an owner is lost.
  stopTone: reading(stopTone),
  levels: reading(readLevels),
  clearClips: changing(clearClips),
  snapshot: reading(takeSnapshot),
};

export type JobKind = keyof typeof JOBS;
export type JobInput<Kind extends JobKind> = Parameters<(typeof JOBS)[Kind]["run"]>[1];
export type JobResult<Kind extends JobKind> = Awaited<ReturnType<(typeof JOBS)[Kind]["run"]>>;
export type RunJob = <Kind extends JobKind>(kind: Kind, input: JobInput<Kind>) => Promise<JobResult<Kind>>;

export const jobOfKind = (kind: JobKind) => JOBS[kind] as Job<unknown, object>;
